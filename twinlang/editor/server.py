"""The Language Server Protocol, on pygls. All that is here is translation: of positions, and of kinds of message."""

from __future__ import annotations

import asyncio
import re
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import TextDocument

from twinlang import __version__
from twinlang.editor.findings import Finding, findings
from twinlang.editor.vocabulary import Word, words_at

_PAUSE = 0.2
"""Seconds without a keystroke before a file is checked."""
_KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "model": types.CompletionItemKind.Module,
    "kind": types.CompletionItemKind.Class,
    "name": types.CompletionItemKind.Variable,
    "function": types.CompletionItemKind.Function,
}


def make_server() -> LanguageServer:
    server = LanguageServer("twinlang", __version__)

    def publish(uri: str, diagnostics: list[types.Diagnostic], version: int | None = None) -> None:
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def check(document: TextDocument) -> None:
        found = findings(document.source, Path(document.path))
        publish(document.uri, [_diagnostic(document, each) for each in found], document.version)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        check(server.workspace.get_text_document(params.text_document.uri))

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    async def changed(params: types.DidChangeTextDocumentParams) -> None:
        await asyncio.sleep(_PAUSE)
        for document in server.workspace.text_documents.values():
            if (document.uri, document.version) == (params.text_document.uri, params.text_document.version):
                check(document)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        """Any other open file may use this one."""
        for document in server.workspace.text_documents.values():
            check(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        publish(params.text_document.uri, [])

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        word, known = _at_cursor(server.workspace.get_text_document(params.text_document.uri), params.position)
        if word not in known:
            return None
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, known[word].meaning))

    @server.feature(types.TEXT_DOCUMENT_COMPLETION)
    def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
        _, known = _at_cursor(server.workspace.get_text_document(params.text_document.uri), params.position)
        return [types.CompletionItem(name, kind=_KINDS[w.sort], documentation=w.meaning) for name, w in known.items()]

    return server


def _at_cursor(document: TextDocument, position: types.Position) -> tuple[str, dict[str, Word]]:
    """The word there, and all that could stand in its place."""
    line, column = "", 0
    if position.line < len(document.lines):
        line = document.lines[position.line]
        column = document.position_codec.position_from_client_units(document.lines, position).character
    start = next((word.start() for word in re.finditer(r"\w+", line) if word.start() <= column <= word.end()), column)
    word = re.split(r"\W", line[start:])[0]
    return word, words_at(document.source, Path(document.path), line[:start])


def _diagnostic(document: TextDocument, finding: Finding) -> types.Diagnostic:
    line = document.lines[finding.line] if finding.line < len(document.lines) else ""
    start, end = (
        types.Position(finding.line, document.position_codec.client_num_units(line[:column]))
        for column in (finding.column, finding.column + finding.length)
    )
    severity = types.DiagnosticSeverity[finding.severity.title()]
    return types.Diagnostic(types.Range(start, end), finding.message, severity, source="twinlang")
