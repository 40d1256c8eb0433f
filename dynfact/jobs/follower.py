"""Any worker but the first. It translates its share, sends the results to the leader, and writes nothing."""

from collections.abc import Sequence

from dynfact.documents.document import ParsedFile
from dynfact.errors import DynfactError
from dynfact.jobs.fingerprints import differences, fingerprint_of_copy
from dynfact.jobs.ledger import Ledger
from dynfact.jobs.records import Documents
from dynfact.jobs.setup import Setup
from dynfact.jobs.team import Team
from dynfact.translation.resources import Resources


def follow(team: Team, files: Sequence[ParsedFile], resources: Resources, setup: Setup) -> None:
    orders = team.receive(wait=True)
    if orders is None:  # the job has no documents
        return
    if different := differences(orders["job"], fingerprint_of_copy(files, setup)):
        raise DynfactError(f"every node needs the same command and files, but these differ: {', '.join(different)}")

    def advance(characters: float) -> None:
        team.receive()  # which raises if the job has failed elsewhere
        team.send({"characters": characters})

    documents = Documents(resources, files, Ledger(orders["earlier"], lambda entry: team.send({"entry": entry})))
    for group in documents.groups(orders["share"]):
        documents.translate(group, advance)
