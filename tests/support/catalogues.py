"""Putting a message or a catalogue through a back end whose translations are known."""

from backends import Identity, parse, resources_of, translate_lines

from dynfact.jobs.translating import translate_files


class Shouting(Identity):
    def change(self, text):
        return text.upper()


def saying(answers):
    """A back end that knows these sentences, and copies any other."""
    return Identity(lambda text: answers.get(text, text))


def message(backend, text, target="de", source="en"):
    (segment,) = translate_lines(backend, [text], (source, target))
    return segment


def saved(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


def translated(backend, path, target="de"):
    """The file's text, and the report on each of its segments."""
    pair = "en", target
    ((_, text, records),) = translate_files(resources_of(backend, pair), [parse(path, pair=pair)])
    return text, [segment for record in records for segment in record["segments"]]
