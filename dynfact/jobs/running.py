"""Running a job: its files are translated and written, and then its report."""

import gzip
import logging
from collections.abc import Sequence

from dynfact.checks.comparison import skipped_checks
from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile
from dynfact.jobs.job import Job
from dynfact.jobs.ledger import Ledger
from dynfact.jobs.report import Report
from dynfact.jobs.resume import Journal, differences, fingerprint_of_copy
from dynfact.jobs.setup import Setup
from dynfact.jobs.translating import Documents, translate_files
from dynfact.jobs.workers import Leader, Team
from dynfact.outputs import listed, output_file
from dynfact.translation.documents import CarriedCache
from dynfact.translation.resources import Resources
from dynfact.translation.writing import as_bytes

logger = logging.getLogger(__name__)


def run_job(job: Job, resources: Resources, setup: Setup, cache: CarriedCache | None) -> Report:
    """Of several workers only the leader writes, and the others' reports are empty."""
    if job.team and job.team.rank:
        follow(job.team, job.files, resources, setup)
        return Report(setup.to_dict())
    job.check_destinations(setup.inputs, [setup.cache])
    with job.claim():
        return _lead(job, resources, setup, cache)


def _lead(job: Job, resources: Resources, setup: Setup, cache: CarriedCache | None) -> Report:
    journal = Journal(job.routes.journal, job.files, setup, job.resume) if job.routes.journal else None
    ledger = journal.ledger if journal else Ledger()
    leader = Leader(job.team, ledger, fingerprint_of_copy(job.files, setup)) if job.team else None
    glossary, report = resources.glossary, Report(setup.to_dict(), unchecked=skipped_checks(resources.pair))
    sources = (slot.text for file in job.files for document in file.documents for slot in document.slots)
    if glossary.terms and not any(map(glossary.find, sources)):
        logger.warning("no term of the glossary occurs in the input: is %s its source column?", setup.source_lang)
    for file, text, records in translate_files(resources, job.files, ledger, cache, leader):
        if output := job.routes.outputs[file.path]:
            content = as_bytes(file, text)
            with output_file(output, job.routes.sources_of(file.path), job.overwrite) as path:
                path.write_bytes(gzip.compress(content, mtime=0) if output.suffix.lower() == ".gz" else content)
        else:
            report.text = text
        report.documents += ({"file": str(file.path), **record} for record in records)
    job.routes.copies.write(job.overwrite)
    if copied := list(job.routes.copies.files.values()):
        logger.info("copied without translating: %s", listed(copied))
    if job.report:
        with output_file(job.report, job.routes.all_sources(), job.overwrite) as path:
            report.write(path, job.report.suffix, glossary)
    if cache:
        cache.save(job.routes.all_sources())
    if journal:
        journal.remove()
    return report


# Any worker but the first. It translates its share, sends the results to the leader, and writes nothing.


def follow(team: Team, files: Sequence[ParsedFile], resources: Resources, setup: Setup) -> None:
    task = team.receive(wait=True)
    if task is None:  # the job has no documents
        return
    if different := differences(task["job"], fingerprint_of_copy(files, setup)):
        raise DynfactError(f"every node needs the same command and files, but these differ: {', '.join(different)}")

    def advance(characters: float) -> None:
        team.receive()  # which raises if the job has failed elsewhere
        team.send({"characters": characters})

    documents = Documents(resources, files, Ledger(task["earlier"], lambda entry: team.send({"entry": entry})))
    for group in documents.groups(task["share"]):
        documents.translate(group, advance)
