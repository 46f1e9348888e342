import json
from dataclasses import replace

import pytest

import nearkin
from nearkin.reading import ReadOptions, read_table

RUSSIAN = "город цена Москва Казань Самара"
JAPANESE = "都市 価格 東京 大阪 さいたま"
WORDS = [
    ("cp1251", RUSSIAN),
    ("koi8-r", RUSSIAN),
    ("cp1250", "miasto wartość Łódź Gdańsk Kraków"),
    ("cp1250", "město částka Plzeň Třebíč Děčín"),
    ("gbk", "城市 价格 北京 上海 广州"),
    ("big5", "城市 價格 臺北 高雄 新竹"),
    ("euc_jp", JAPANESE),
    ("shift_jis", JAPANESE),
    ("euc_jp", "氏名 部署 営業部 総務部 経理部"),
    ("euc_jp", "商品名 価格 牛乳 野菜 果物"),
    ("gbk", "部门 金额 销售部 财务部 人事部"),
    ("euc_kr", "도시 가격 서울 부산 대구"),
    ("cp1253", "πόλη τιμή Αθήνα Πάτρα Λάρισα"),
    ("cp1254", "şehir satış Şanlıurfa Kırşehir Diyarbakır"),
    ("cp1252", "ville coût Besançon Orléans Sète"),
    ("cp1252", "Stadt Größe Köln München Gießen"),
    ("cp1252", "país dólar Canadá Taiwán España"),
]


def table_of(words, rows=3):
    town, price, *towns = words.split()
    return f"{town},{price},n\n" + "".join(
        f"{towns[row % 3]},{row * 37 % 1000}.5,{row * 7919}\n" for row in range(rows)
    )


@pytest.mark.parametrize("rows", [3, 9000])
@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_a_table_of_figures_with_a_few_words_has_the_right_letters(load, encoding, words, rows):
    table = load(table_of(words, rows).encode(encoding))
    assert [*table.cells.columns[:2], *table.cells[:3, 0]] == words.split()


@pytest.mark.parametrize("cell", ["£5", "5 €", "café", "Müller", "naïve", "20°C", "è", "Ærø", "½"])
def test_a_lone_western_character_stays_western_without_a_warning(load, cell):
    table = load(f"name,n\n{cell},1\nb,2\n".encode("cp1252"))
    assert table.cells["name"][0] == cell
    assert not [doubt for doubt in table.doubts if "--encoding" in doubt.message]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("euc_jp", "name m ソースコード ペイロード バージョン"),
        ("shift_jis", "name m ソースコード ペイロード バージョン"),
        ("cp1254", "şehir değer İstanbul Muğla Eskişehir"),
        ("cp866", RUSSIAN),
    ],
)
def test_words_that_chardet_cannot_place_are_never_garbled_in_silence(load, encoding, words):
    table = load(table_of(words).encode(encoding))
    is_right = table.cells[:, 0].to_list() == words.split()[2:]
    assert is_right or "--encoding" in table.doubts[0].message


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((name, RUSSIAN) for name in ("cp866", "mac_cyrillic", "utf-16-be")),
        ("iso2022_jp", JAPANESE),
        ("cp500", "Stadt Größe Köln München Gießen"),
    ],
)
def test_a_later_file_is_read_by_its_flag_then_itself_then_the_training(load, encoding, words):
    text = table_of(words)
    trained = load(text.encode(encoding), encoding=encoding)
    for saved in (encoding, "utf-8", "utf-16"):
        later = load(text.encode(saved), layout=trained.layout)
        assert later.cells.equals(trained.cells)
        assert not later.doubts
    flagged = load(text.encode("gb18030"), layout=trained.layout, encoding="gb18030")
    assert flagged.cells.equals(trained.cells)


def test_a_later_file_that_is_plainly_in_another_encoding_is_a_warning(load):
    trained = load("town,n\nKöln,1\nBonn,2\n".encode("cp1252"))
    later = load("town,n\nМосква,1\nКазань,2\n".encode("cp1251"), layout=trained.layout)
    assert "may be in cp1251" in later.doubts[0].message


def test_files_that_disagree_leave_no_encoding_to_remember(save):
    towns = {"utf-8": "Köln", "cp1251": "Москва", "cp1252": "Köln"}
    paths = [save(f"town,n\n{town},1\n".encode(e), f"{e}.csv") for e, town in towns.items()]
    assert read_table(paths[:2]).layout.encoding == "cp1251"
    assert read_table(paths).layout.encoding is None


def test_predict_remembers_the_encoding_given_to_train(save, tmp_path):
    towns = ["Москва", "Казань", "Самара"] * 10
    rows = "".join(f"{town},{len(set(town))}{town[0]}\n" for town in towns)
    path = save(f"town,y\n{rows}".encode("cp866"))
    nearkin.train(path, "y", encoding="cp866", k=1).save(tmp_path / "m.nearkin")
    predicted = nearkin.load(tmp_path / "m.nearkin").predict(path)
    assert predicted["town"].to_list() == towns
    assert predicted["prediction"].equals(predicted["y"])


def test_json_and_documents_remember_their_encoding(save, tmp_path):
    text = "Погода в Москве сегодня хорошая"
    lines = save(json.dumps({"text": text}, ensure_ascii=False).encode("cp866"), "rows.jsonl")
    save(text.encode("cp866"), "docs/a/1.txt")
    for source in (lines, tmp_path / "docs"):
        layout = read_table(source, ReadOptions(encoding="cp866")).layout
        assert read_table(source, layout=layout).values["text"].to_list() == [text]


@pytest.mark.parametrize("stored", [None, "cp1252"])
def test_an_old_model_keeps_the_letters_that_it_was_trained_on(save, tmp_path, stored):
    text = "Погода в Москве сегодня хорошая"
    save(text.encode("cp1251"), "docs/a/1.txt")
    table = read_table(tmp_path / "docs")
    assert table.values["text"][0] == text
    old = replace(table.layout, reader_version=1, encoding=stored)
    later = read_table(tmp_path / "docs", layout=old)
    assert later.values["text"][0] == text.encode("cp1251").decode("cp1252")
    assert not later.doubts
