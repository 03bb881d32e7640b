"""`twinlang lsp` as a process of its own, driven by pygls's client over standard input and output."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

ERROR, WARNING, INFORMATION = list(types.DiagnosticSeverity)[:3]
TEXT = """use "base.twin"
covariate site
latent D ~ dominance
param d
P = mu*(site == "😀") + a*A + c*C + dd*D + e*E
"""


async def session(folder):
    client, published = LanguageClient("test", "1"), asyncio.Queue()
    document = types.TextDocumentIdentifier((folder / "my model.twin").as_uri())

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def collect(params):
        published.put_nowait(params.diagnostics)

    def change(text, version):
        versioned = types.VersionedTextDocumentIdentifier(version, document.uri)
        whole = types.TextDocumentContentChangeWholeDocument(text)
        client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, [whole]))

    async def hover(line, column):
        found = await client.text_document_hover_async(types.HoverParams(document, types.Position(line, column)))
        return found and found.contents.value

    async def completions(line, column):
        place = types.CompletionParams(document, types.Position(line, column))
        return {item.label for item in await client.text_document_completion_async(place)}

    await client.start_io(sys.executable, "-m", "twinlang", "lsp")
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        client.initialized(types.InitializedParams())
        item = types.TextDocumentItem(document.uri, "twin", 1, TEXT)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        [error] = await published.get()
        column = TEXT.splitlines()[4].index("dd") + 1  # the emoji is two units of UTF-16
        assert error.severity == ERROR and error.message == "`dd` is not declared. Did you mean `d`?"
        assert error.range == types.Range(types.Position(4, column), types.Position(4, column + 2))

        assert "latent C ~ shared" in await hover(4, column - 4) and "param a >= 0" in await hover(3, 2)
        assert "1/4" in await hover(2, 14) and await hover(4, column) is None and await hover(40, 0) is None
        assert {"additive", "unique"} <= await completions(2, 11) and "a" not in await completions(2, 11)
        assert {"a", "d", "site", "sqrt"} <= await completions(4, 4) and "derive" in await completions(5, 0)

        change(TEXT.replace("dd", "d"), 2)
        verdict, loose = await published.get()
        assert verdict.severity == WARNING and "my model is not identified" in verdict.message
        assert loose.range.start == types.Position(3, 6)

        change("use \nparam (", 3)
        assert [each.range.start.line for each in await published.get()] == [0, 1]
        assert "ace" in await completions(0, 4)

        change("use a", 4)  # never checked, since the next follows at once
        change("use ace", 5)
        [verdict] = await published.get()
        assert (verdict.severity, verdict.message) == (INFORMATION, "my model is identified: 4 parameters, rank 4.")

        (folder / "base.twin").write_text("use ace\nfix cc = 0\n")
        change('# mine\nuse "base.twin"', 6)
        [error] = await published.get()
        assert "base.twin:2:5" in error.message and error.range.start.line == 1
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()


def test_a_session_in_an_editor(tmp_path):
    (tmp_path / "base.twin").write_text("use ace\n")
    asyncio.run(asyncio.wait_for(session(tmp_path), 120))
