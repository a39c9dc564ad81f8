"""An agent as an HTTP service. The conversation is stored on the server and never sent.

POST /runs               {"text": "..."}                    starts a run
POST /runs/{id}/results  {"results": {waiting id: answer}}  resumes it, at most once
GET  /runs/{id}                                             returns its status
"""

from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from toolkit import Agent, Caller, ModelError, ResumeError, Run
from toolkit.core import parse_arguments, truncate_text

MAX_BODY_BYTES = 1 << 20


class StartRequest(BaseModel, strict=True, extra="forbid"):
    text: str = Field(pattern=r"\S")


class ResumeRequest(BaseModel, strict=True, extra="forbid"):
    results: dict[str, bool | dict[str, Any]]


@dataclass
class StoredRun:
    """A run and its server-side resumption state."""

    run: Run
    answered_ids: set[str] = field(default_factory=set)  # waiting ids whose result was accepted
    is_resuming: bool = False


def create_app(agent: Agent, callers_by_token: Mapping[str, Caller]) -> Starlette:
    """Return an ASGI app for `agent` that keeps runs in memory, authenticated by bearer token."""
    runs: dict[str, StoredRun] = {}
    run_numbers = count(1)

    def authenticate_caller(request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or token not in callers_by_token:
            message = "Sign in: send the header `Authorization: Bearer <token>`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        return callers_by_token[token]

    def get_callers_run(request: Request) -> tuple[str, StoredRun]:
        caller, id = authenticate_caller(request), request.path_params["id"]
        if id not in runs or runs[id].run.caller != caller:  # 404 prevents id enumeration
            raise HTTPException(404, "No such run.")
        return id, runs[id]

    async def start_run(request: Request) -> JSONResponse:
        caller, body = authenticate_caller(request), await _parse_body(request, StartRequest)
        run = await _await_run(agent.run(body.text, caller))
        runs[id := f"run-{next(run_numbers)}"] = StoredRun(run)
        return _build_run_response(id, run)

    async def resume_run(request: Request) -> JSONResponse:
        (id, stored), results = (
            get_callers_run(request),
            (await _parse_body(request, ResumeRequest)).results,
        )
        if (
            stored.is_resuming
            or stored.run.status != "paused"
            or stored.answered_ids & results.keys()
        ):
            raise HTTPException(409, f"Not waiting for this result any more. See GET /runs/{id}.")
        if results.keys() != {item.id for item in stored.run.waiting}:
            raise HTTPException(422, "Send one result for each waiting id, and no other.")
        stored.is_resuming = True
        try:
            stored.run = await _await_run(agent.resume(stored.run, results))
        except ResumeError as error:
            raise HTTPException(422, str(error)) from None
        finally:
            stored.is_resuming = False
        stored.answered_ids.update(results)
        return _build_run_response(id, stored.run)

    async def get_run(request: Request) -> JSONResponse:
        id, stored = get_callers_run(request)
        return _build_run_response(id, stored.run)

    routes = [
        Route("/runs", start_run, methods=["POST"]),
        Route("/runs/{id}", get_run),
        Route("/runs/{id}/results", resume_run, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _build_error_response})


async def _await_run(pending_run: Awaitable[Run]) -> Run:
    """Return the run, with status `failed` after a ModelError, since its results were consumed."""
    try:
        return await pending_run
    except ModelError as error:
        if (run := Run.from_error(error)) is None:
            raise
        return run


async def _parse_body[Body: BaseModel](request: Request, model: type[Body]) -> Body:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, "The body is over 1 MiB.")
    try:
        return model.model_validate_json(body)
    except ValidationError as error:  # its message quotes the input, which may be private
        first_error = error.errors()[0]
        if first_error["type"] == "json_invalid":
            raise HTTPException(400, "The body is not JSON.") from None
        location = (
            truncate_text(str(first_error["loc"][0]), 60) if first_error["loc"] else "The body"
        )
        reason = (
            "Must not be blank"
            if first_error["type"] == "string_pattern_mismatch"
            else first_error["msg"]
        )
        if len(first_error["loc"]) > 1:
            reason = "Each one is a response object, true or false"
        raise HTTPException(422, f"{location}: {reason}.") from None


def _build_run_response(id: str, run: Run) -> JSONResponse:
    waiting = [
        {
            "id": w.id,
            "kind": w.kind,
            "name": w.call.name,
            "arguments": parse_arguments(w.call.arguments),
        }
        for w in run.waiting
    ]
    reply = {"run": id, "status": run.status, "text": run.text, "waiting": waiting}
    return JSONResponse(reply, 502 if run.status == "failed" else 200)


def _build_error_response(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
