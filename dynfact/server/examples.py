"""Examples for /docs that work as they are filled in. Without them, it sends `string` for whatever is optional."""

from copy import deepcopy
from typing import Any

from dynfact.server.deepl.languages import deepl_code, offered
from dynfact.server.deepl.parameters import JSON
from dynfact.server.targets import Targets


def with_examples(openapi: dict[str, Any], targets: Targets) -> dict[str, Any]:
    """Each body has what it needs and no more, in the server's own languages."""
    values: dict[str, Any] = {
        "source_lang": deepl_code(targets.source_lang),
        "target_lang": next(offered(targets))[0],
        "text": "Open the dash.",
        "source": "dynfact",  # trying this example out writes it to the store, where it does no harm
        "translation": "dynfact",
        "name": "Example",
        "entries": "dynfact\tdynfact",
        "revision": 0,
    }
    schemas = openapi["components"]["schemas"]

    def resolved(schema: dict[str, Any]) -> dict[str, Any]:
        return schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def example(schema: dict[str, Any], name: str = "") -> Any:
        schema = resolved(schema)
        if "properties" in schema:
            return {it: example(schema["properties"][it], it) for it in schema.get("required", ["name"])}
        return [example(schema["items"], name)] if "items" in schema else values.get(name, "")

    for operation in (it for path in openapi["paths"].values() for it in path.values()):
        for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
            if media_type == JSON:
                body["example"] = example(body["schema"])
                continue
            body["schema"] = form = deepcopy(resolved(body["schema"]))
            needed = example(form)
            for name, field in form["properties"].items():
                if "default" not in field or field["default"] is None:
                    field["example"] = needed.get(name, "")
    return openapi
