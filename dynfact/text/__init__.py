"""Words, sentences, protected spans, values and typography, whatever the file."""
