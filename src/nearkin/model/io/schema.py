"""What the model file holds: the keys of each kind of record, and the tags that tell kinds apart.

These keys are the format, and the attributes are free to change. When one is renamed, its entry
becomes `key=attribute`. An attribute that is not listed, such as a device, is not saved. Adding a
tagged record leaves the format as it is; any other change needs a new version and a migration.
"""

from contextlib import closing
from typing import Any, NamedTuple, TypeVar

import cattrs
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from nearkin.encode import categories, dates, embedding, encoder, frame, numbers, text, vectors
from nearkin.errors import NearkinError
from nearkin.learn import (
    calibration,
    outcomes,
    policy,
    probabilities,
    tasks,
    thresholds,
    voters,
    voting,
)
from nearkin.learn.boosting import forest
from nearkin.learn.transforms import projection, term_map, transform, tree_scores
from nearkin.model import (
    decisions,
    held_out,
    options,
    predictor,
    recipe,
    roles,
    scope,
    splitting,
    state,
    summary,
    table_index,
    targets,
)
from nearkin.model.io.tensors import TensorStore, register_arrays
from nearkin.reading import ColumnFormat, Layout, places
from nearkin.tensor_file import Tensors

FORMAT_VERSION = 2

Saved = TypeVar("Saved")


class Record(NamedTuple):
    keys: str
    tag: str | None = None
    """Saved under "type", where a field may hold any subclass of one of the `_FAMILIES`."""
    optional: tuple[str, ...] = ()
    """Keys that are left out at their default, and that older files of this format lack."""


_FAMILIES = (
    transform.Transform,
    encoder.ColumnEncoder,
    tasks.Task,
    targets.Target,
    probabilities.Calibrator,
)
_VIEW_SETTINGS = "distance part k metric vote bandwidth class_weights"
_TARGET = "column labels bins bin_names"
_CLASSES = "n_classes policy calibrators"

SCHEMA: dict[type, Record] = {
    state.State: Record(
        "layout target row_rules ids features amounts predictor held_out summary recipe places",
        optional=("places",),
    ),
    places.Places: Record("files codes positions"),
    places.InputFile: Record("name unit sheet"),
    Layout: Record("columns header separator encoding reader_version"),
    ColumnFormat: Record(
        "name kind missing decimal unit date_order moment verbatim fragile_levels truth_levels "
        "width",
        optional=("width",),
    ),
    targets.ClassTarget: Record(f"{_TARGET} given_order", tag="classify"),
    targets.LabelSetTarget: Record(f"{_TARGET} separator sets", tag="multi_label"),
    targets.NumberTarget: Record(_TARGET, tag="regress"),
    roles.RowRules: Record("positions_used id_column weight_column weight_unit"),
    predictor.Predictor: Record("views voters scope"),
    voters.Voters: Record("task targets weights ties"),
    tasks.Classification: Record(f"{_CLASSES} ranks", tag="classify"),
    tasks.MultiLabel: Record(f"{_CLASSES} sets thresholds", tag="multi_label"),
    tasks.Regression: Record("", tag="regress"),
    policy.Policy: Record("positive threshold costs"),
    probabilities.LogisticCalibrator: Record(
        "exclusive base_rates slopes offsets fading reach winner_reach doubt nearest",
        tag="logistic",
        optional=("nearest",),
    ),
    probabilities.WinnerCalibrator: Record("shares rates", tag="winner"),
    scope.Scope: Record("same before"),
    predictor.View: Record("name table rule familiar_radius part"),
    voting.Rule: Record("k vote bandwidth class_weights"),
    table_index.TableIndex: Record("space points"),
    table_index.Space: Record("encoder metric transform"),
    recipe.Recipe: Record("options embed splitting is_recorded"),
    options.FitOptions: Record(
        "k metric vote ties max_terms distance select objective copies seed"
    ),
    splitting.Splitting: Record("group time"),
    # Encoders
    frame.FrameEncoder: Record("columns"),
    numbers.NumberEncoder: Record("column mean scale lowest highest marks_gaps", tag="number"),
    categories.CategoryEncoder: Record("column levels", tag="category"),
    dates.DateEncoder: Record("column position periods", tag="date"),
    text.TextEncoder: Record("column terms sublinear vocabulary idf is_cut", tag="text"),
    vectors.VectorEncoder: Record("column mean scale marks_gaps", tag="vector"),
    vectors.EntryEncoder: Record("column means scales lowest highest marks_gaps", tag="entries"),
    embedding.EmbeddingEncoder: Record("column embedding", tag="embedding"),
    embedding.Embedding: Record("name digest"),
    # Transforms
    transform.Identity: Record("", tag="identity"),
    projection.Projection: Record("pieces weights", tag="projection"),
    projection.Pieces: Record("columns lows highs slopes"),
    tree_scores.TreeScores: Record("forest scale", tag="tree_scores"),
    forest.Forest: Record("weights columns thresholds values"),
    term_map.TermMap: Record("term_weights scorer strength", tag="term_map"),
    term_map.Scorer: Record("coefficients intercepts added_classes"),
    # Validation
    held_out.HeldOut: Record(
        "calibration rows worst among_copies copied_rows is_latest voters test_places "
        "threshold_counts",
        optional=("voters", "test_places", "threshold_counts"),
    ),
    held_out.LeadingVoters: Record("rows shares counts"),
    thresholds.ThresholdCounts: Record("thresholds true_positives false_positives"),
    calibration.Calibration: Record("outcomes"),
    outcomes.Outcomes: Record(
        "truth predicted true_share winning_share true_probability confidence spread "
        "unfamiliar n_classes"
    ),
    summary.Summary: Record(
        "scores baseline classes task target objective rows duplicates unlabelled weightless "
        "features unused_columns settings curves importance split intervals scores_on_new_rows "
        "scores_with_copies selection notes warnings edits decisions resemblance",
        optional=("resemblance",),
    ),
    summary.ClassScore: Record("label precision recall f1 support predicted_as bounds threshold"),
    decisions.Decisions: Record("positive threshold costs"),
    summary.Settings: Record(f"{_VIEW_SETTINGS} ties same before views"),
    summary.ViewSettings: Record(_VIEW_SETTINGS),
    summary.Curve: Record("distance metric ks scores is_dropped", optional=("is_dropped",)),
    summary.Resemblance: Record("voters distance"),
    summary.Split: Record("kind description scored_rows crossing_copies unanswered"),
    summary.Intervals: Record("confidence rows scores"),
    summary.Selection: Record("method decisions scores_with_all_columns"),
    summary.Decision: Record("column kept measure value"),
    summary.Edits: Record("added removed relabelled new_classes"),
}


def to_tree(value: object, tensors: Tensors) -> Any:
    """A record as JSON, with its arrays put among the `tensors` and replaced by their names."""
    with closing(TensorStore(tensors)) as store:
        return _converter(store).unstructure(value)


def from_tree(tree: Any, tensors: Tensors, cls: type[Saved]) -> Saved:
    with closing(TensorStore(tensors)) as store:
        return _converter(store).structure(tree, cls)


def _converter(store: TensorStore) -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_unstructure_hook(int, int)
    register_arrays(converter, store)
    converter.register_unstructure_hook_factory(
        SCHEMA.__contains__, lambda cls: make_dict_unstructure_fn(cls, converter, **_keys(cls))
    )
    converter.register_structure_hook_factory(
        SCHEMA.__contains__, lambda cls: make_dict_structure_fn(cls, converter, **_keys(cls))
    )
    converter.register_unstructure_hook_func(
        _FAMILIES.__contains__,
        lambda value: {"type": SCHEMA[type(value)].tag} | converter.unstructure(value),
    )
    converter.register_structure_hook_func(
        _FAMILIES.__contains__,
        lambda tree, family: converter.structure(tree, _tagged(family, tree["type"])),
    )
    return converter


def _keys(cls: Any) -> dict[str, Any]:
    entries = (entry.split("=") for entry in SCHEMA[cls].keys.split())
    unsaved = dict.fromkeys(cls.__dataclass_fields__, override(omit=True))
    return unsaved | {
        entry[-1]: override(rename=entry[0], omit_if_default=entry[0] in SCHEMA[cls].optional)
        for entry in entries
    }


def _tagged(family: type, tag: str) -> type:
    for cls, record in SCHEMA.items():
        if record.tag == tag and family in cls.__mro__:
            return cls
    raise NearkinError(f"The model has a part of a kind that is newer, {tag!r}. Upgrade nearkin.")
