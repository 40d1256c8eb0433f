"""The routes behind the review page."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response, UploadFile
from pydantic import BaseModel, Field

from dynfact import DynfactError, Translator
from dynfact.server import limits
from dynfact.server.problems import Body
from dynfact.server.review.library import Summary
from dynfact.server.review.review import Review, SegmentView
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
    glossary: str | None = Field(None, description="The name of the one that came with the file.")
    memory: str | None = None
    has_model: bool = Field(description="False if the server no longer has its languages.")
    kept: int = Field(description="How many other segments the file has a translation for. They stay as they are.")
    changed_segments: list[SegmentView]


class Edit(Body):
    text: str | None = Field(max_length=3 * limits.SEGMENT_CHARACTERS, description="Null goes back to the draft.")
    confirm: bool = False
    overrule: bool = Field(False, description="Confirm it in spite of a doubt, which is otherwise answered with 409.")
    revision: int | None = Field(
        None, description="The one that the text was made from. If another text was saved since, the answer is 412."
    )


class Seen(Body):
    revision: int = Field(description="The latest that the person has seen.")


class Confirmed(BaseModel):
    confirmed: int


class Proposal(BaseModel):
    text: str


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
        glossary=review.resources.get("glossary"),
        memory=review.resources.get("memory"),
        has_model=review.translator is not None,
        kept=review.sheet.kept,
        changed_segments=segments,
    )


@router.put("/{review_id}/segments/{index}")
def edit_segment(review_id: str, index: int, edit: Edit, service: Shared) -> SegmentView:
    """When a confirmation is made or taken back, the drafts that it bears on are translated again."""
    review = _with_segment(service.reviews.get(review_id), index)
    if edit.confirm and (doubt := review.sheet.rows[index].check(edit.text or "")) and not edit.overrule:
        raise HTTPException(409, doubt)
    was_confirmed = review.sheet.rows[index].is_confirmed
    view = review.edit(index, edit.text, edit.confirm, edit.revision)
    if edit.confirm or edit.text is None or was_confirmed:
        service.reviews.wake(review)
    return view


@router.post("/{review_id}/segments/{index}/earlier-draft")
def put_back(review_id: str, index: int, seen: Seen, service: Shared) -> SegmentView:
    """Exchange a segment's draft and the one that it had before. It stays a draft."""
    return _with_segment(service.reviews.get(review_id), index).put_back(index, seen.revision)


@router.get("/{review_id}/segments/{index}/match")
def get_match(review_id: str, index: int, service: Shared) -> Proposal:
    """The translation of a segment's near matches, with the segment's tags. Nothing is saved."""
    review = _with_segment(service.reviews.get(review_id), index)
    _translator(review)  # the model places the tags
    if (text := review.sheet.with_matches(index)) is None:
        raise HTTPException(404, "this segment has no match")
    return Proposal(text=text)


@router.post("/{review_id}/exact-matches")
def confirm_exact_matches(review_id: str, seen: Seen, service: Shared) -> Confirmed:
    """Confirm every exact match from a memory that has no flag, and that nobody has edited."""
    return Confirmed(confirmed=service.reviews.get(review_id).confirm_exact(seen.revision))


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
    return Remembered(remembered=_translator(review).remember(review.sheet))


@router.delete("/{review_id}", status_code=204)
def delete_review(review_id: str, service: Shared) -> None:
    service.reviews.delete(review_id)


def _with_segment(review: Review, index: int) -> Review:
    if not 0 <= index < len(review.sheet.rows):
        raise HTTPException(404, "there is no such segment")
    return review


def _translator(review: Review) -> Translator:
    if review.translator is None:
        raise DynfactError("this server no longer has the file's languages: have it started with them to do this")
    return review.translator
