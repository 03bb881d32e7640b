from twinlang.cli.main import run

run()
