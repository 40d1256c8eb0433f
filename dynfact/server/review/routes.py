"""The routes behind the review page."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response, UploadFile
from pydantic import Field

from dynfact.server import limits
from dynfact.server.problems import Body
from dynfact.server.review.library import Summary
from dynfact.server.review.review import SegmentView
from dynfact.server.routes import Remembered
from dynfact.server.service import Formality, Shared
from dynfact.server.uploads import DOWNLOAD, accept, download

router = APIRouter()

Name = Annotated[str | None, Form(max_length=35)]
Number = Annotated[int | None, Query(ge=0)]


class Changes(Summary):
    revision: int = Field(description="Give it as `since` to get only what changes after this answer.")
    is_busy: bool = Field(description="True while segments are being translated.")
    error: str | None = Field(description="Why translation has stopped. Asking for all segments starts it again.")
    warnings: list[str]
    kept: int = Field(description="How many other segments the file has a translation for. They stay as they are.")
    changed_segments: list[SegmentView]


class Edit(Body):
    text: str | None = Field(max_length=3 * limits.SEGMENT_CHARACTERS, description="Null goes back to the draft.")
    confirm: bool = False
    overrule: bool = Field(False, description="Confirm it in spite of a doubt, which is otherwise answered with 409.")


@router.post("", status_code=201)
def create_review(
    service: Shared,
    file: UploadFile,
    glossary: UploadFile | None = None,
    memory: UploadFile | None = None,
    target_lang: Name = None,
    formality: Annotated[Formality | None, Form()] = None,
    format: Name = None,
) -> Summary:
    """Its translation begins at once. The glossary, the memory and what is confirmed apply to this file alone."""
    given = {"file": file, "glossary": glossary, "memory": memory}
    uploads = {role: accept(it.filename, it.file.read()) for role, it in given.items() if it}
    return service.reviews.summary(service.reviews.add(uploads, target_lang, formality, format))


@router.get("")
def list_reviews(service: Shared) -> list[Summary]:
    return service.reviews.all()


@router.get("/{review_id}")
def get_review(review_id: str, service: Shared, since: Number = None, at: Number = None) -> Changes:
    """With all segments, or those that have changed `since` a revision. Translation goes on from segment `at`."""
    review = service.reviews.get(review_id)
    if at is not None:
        review.place = min(at, len(review.sheet.rows))
    if since is None:
        review.error = None
    revision, is_busy, segments = review.changes(-1 if since is None else since)
    if is_busy and not review.error:
        service.reviews.wake(review)
    return Changes(
        **vars(service.reviews.summary(review_id)),
        revision=revision,
        is_busy=is_busy,
        error=review.error,
        warnings=review.warnings,
        kept=review.sheet.kept,
        changed_segments=segments,
    )


@router.put("/{review_id}/segments/{index}")
def edit_segment(review_id: str, index: int, edit: Edit, service: Shared) -> SegmentView:
    """After a confirmation, the drafts that it bears on are translated again."""
    review = service.reviews.get(review_id)
    if not 0 <= index < len(review.sheet.rows):
        raise HTTPException(404, "there is no such segment")
    if edit.confirm and (doubt := review.sheet.rows[index].check(edit.text or "")) and not edit.overrule:
        raise HTTPException(409, doubt)
    view = review.edit(index, edit.text, edit.confirm)
    if edit.confirm or edit.text is None:
        service.reviews.wake(review)
    return view


@router.get("/{review_id}/file", **DOWNLOAD)
def download_file(review_id: str, service: Shared) -> Response:
    """In its own format. A segment that has no translation yet keeps its source."""
    review, language = service.reviews.get(review_id), service.reviews.summary(review_id).target_lang
    name = Path(review.name)
    return download(f"{name.stem}.{language}{'.po' if name.suffix == '.pot' else name.suffix}", review.sheet.write())


@router.get("/{review_id}/tmx", **DOWNLOAD)
def download_tmx(review_id: str, service: Shared) -> Response:
    """The confirmed pairs."""
    review = service.reviews.get(review_id)
    return download(f"{Path(review.name).stem}.tmx", review.sheet.tmx())


@router.post("/{review_id}/corrections", status_code=201)
def share_corrections(review_id: str, service: Shared) -> Remembered:
    """Add the confirmed pairs to the memory that all clients share."""
    review = service.reviews.get(review_id)
    return Remembered(remembered=review.translator.remember(review.sheet))


@router.delete("/{review_id}", status_code=204)
def delete_review(review_id: str, service: Shared) -> None:
    service.reviews.delete(review_id)
