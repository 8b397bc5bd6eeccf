"""Every failure, in the shape that OpenAI's clients read."""

from fastapi import Request
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from swim.core.errors import UserError
from swim.tutoring.classroom import TooLong, UnknownStudent


class Refusal(HTTPException):
    def __init__(self, status: int, code: str | None, message: str, param: str | None = None) -> None:
        super().__init__(status, message)
        self.code = code
        self.param = param


async def error_response(_: Request, error: Exception) -> JSONResponse:
    refusal = _as_refusal(error)
    kind = "server_error" if refusal.status_code >= 500 else "invalid_request_error"
    body = {"message": refusal.detail, "type": kind, "param": refusal.param, "code": refusal.code}
    return JSONResponse({"error": body}, refusal.status_code, getattr(error, "headers", None))


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            return Refusal(error.status_code, None, f"{error.detail}. Try /v1/models or /v1/chat/completions.")
        case UnknownStudent():
            return Refusal(404, "model_not_found", str(error), "model")
        case TooLong():
            return Refusal(400, "context_length_exceeded", str(error), "messages")
        case UserError():
            return Refusal(400, None, str(error))
        case ValidationError():
            first = error.errors()[0]
            param = ".".join(map(str, first["loc"])) or None
            message = first["msg"].removeprefix("Value error, ")
            return Refusal(400, "invalid_value", f"{param or 'The body'}: {message}", param)
    return Refusal(500, None, "The simulator failed. The server's output says why.")


HANDLED = (HTTPException, UserError, ValidationError, Exception)
