"""AdaDPI: LoRA weights that learn a document's terms as it is translated."""
