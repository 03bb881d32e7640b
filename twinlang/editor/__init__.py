"""`twinlang lsp`: errors, the verdict, hover and completion for an editor."""
