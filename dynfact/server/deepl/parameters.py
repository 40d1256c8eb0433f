"""DeepL takes the same parameters as JSON, as a form or in the address, and passes over those it does not know."""

import re
from collections import defaultdict
from typing import Annotated, Any, Literal, TypeVar, get_origin

from fastapi import Request
from pydantic import AfterValidator, Field, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from dynfact import DynfactError, Translator
from dynfact.server import limits
from dynfact.server.problems import Body, describe_invalid
from dynfact.server.service import Formality, Service

Parameters = TypeVar("Parameters", bound=Body)
Language = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_@-]*$", max_length=35)]
Tags = Annotated[
    list[str], AfterValidator(lambda lists: [tag.strip() for tags in lists for tag in tags.split(",") if tag.strip()])
]
"""Each item may be several, with commas between them."""

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
_NESTED = re.compile(r"(\w+)\[(\d+)\]\.(\w+)")
_FORMALITIES: dict[str, Formality] = {"more": "formal", "less": "informal"}


class Choices(Body):
    """What texts and documents have in common."""

    target_lang: Language
    source_lang: Language | None = Field(None, description="The server's source language, if it is left out.")
    formality: Literal["default", "more", "less", "prefer_more", "prefer_less"] = "default"
    glossary_id: str | None = None
    glossary_ids: Tags = Field([], max_length=1, description="The same as glossary_id: only one can be named.")

    def translator(self, service: Service, split: bool = True) -> Translator:
        target = service.targets.find(self.source_lang, self.target_lang)
        wanted = self.formality.removeprefix("prefer_")
        formality = _FORMALITIES.get(wanted) if target.has_formality or wanted == self.formality else None
        glossaries = [*filter(None, [self.glossary_id]), *self.glossary_ids]
        if len(glossaries) > 1:
            raise DynfactError("only one glossary can be named")
        return service.translator(target, next(iter(glossaries), None), formality, split)


async def read(request: Request, kind: type[Parameters]) -> Parameters:
    items: list[tuple[str, Any]] = request.query_params.multi_items()
    is_json = "json" in request.headers.get("content-type", "")
    if not is_json:
        form = await request.form(max_fields=2 * limits.TEXTS, max_part_size=limits.UPLOAD_BYTES)
        items += form.multi_items()
    items = _nested(items)
    lists = {name for name, field in kind.model_fields.items() if get_origin(field.annotation) is list}
    given = {name: value for name, value in items if name not in lists and value != ""}
    given |= {name: values for name in lists if (values := [value for own, value in items if own == name])}
    if is_json and (body := await request.body()):
        given |= _object_in(body)
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise HTTPException(400, describe_invalid(error.errors())) from error


def _nested(items: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """A form spells a list of objects as `dictionaries[0].source_lang`."""
    plain, objects = [], defaultdict[tuple[str, str], dict[str, Any]](dict)
    for name, value in items:
        if found := _NESTED.fullmatch(name):
            objects[found[1], found[2]][found[3]] = value
        else:
            plain.append((name, value))
    return [*plain, *((name, fields) for (name, _), fields in objects.items())]


def _object_in(body: bytes) -> dict[str, Any]:
    """Clients send null or an empty string for what they leave open."""
    try:
        content = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise DynfactError(f"the body is not valid JSON: {error}") from error
    if not isinstance(content, dict):
        raise DynfactError("the body must be a JSON object")
    return {name: value for name, value in content.items() if value not in (None, "")}


def described(kind: type[Body], *media_types: str) -> dict[str, Any]:
    """A route's body, for the OpenAPI file."""
    schema = kind.model_json_schema(ref_template="#/components/schemas/{model}")
    schema.pop("$defs", None)  # they are among the answers' schemas
    content = {name: {"schema": schema} for name in media_types or (JSON, FORM)}
    return {"requestBody": {"required": True, "content": content}}
