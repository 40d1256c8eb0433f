"""From a document's text to its checked translation, over any back end. `loop` shows the whole way."""
