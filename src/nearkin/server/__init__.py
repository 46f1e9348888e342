"""A model file behind HTTP.

running      the socket, start-up and shut-down
connections  accepting clients, and dropping those that stall
access       who may ask, and how much
routes       the routes, made anew when the model's columns change
schemas      what requests and answers look like, from the model's own columns
responses    what every answer has in common
refusals     what a bad request is told
rows         a request's rows, read as a file's would be
queueing     requests that arrive together share one search, or one save
served_model the model in memory, kept in step with its file
page/        the page for a browser
form/        the routes that it calls
"""

from importlib.util import find_spec

from nearkin.errors import missing_extra

if find_spec("fastapi") is None or find_spec("uvicorn") is None:
    raise missing_extra("Serving", "serve")

from nearkin.server.access import Access
from nearkin.server.running import Server

__all__ = ["Access", "Server"]
