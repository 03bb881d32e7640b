"""Fit random valid models, and check each against an independent density and against itself written another way."""

import argparse
import sys
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path

# The generator is the package tests/generated, which must be found before this file of the same name.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from generated import writing  # noqa: E402
from generated.trial import Finding, Trial  # noqa: E402


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--wald", action="store_true", help="use Wald intervals unless the seed is a multiple of 10")
    parser.add_argument("--show", type=int, metavar="SEED", help="run one seed, and write its models and data")
    parser.add_argument("--folder", type=Path, help="where --show writes; by default, generated-SEED")
    return parser.parse_args()


def show(trial: Trial, folder: Path) -> None:
    """The model as written, with all of its changes, and with each change alone."""
    folder.mkdir(parents=True, exist_ok=True)
    versions = {"model": [], "changed": trial.changes} | {each.replace(" ", "_"): [each] for each in trial.changes}
    for name, changes in versions.items():
        presentation = trial.presentation(changes)
        (folder / f"{name}.twin").write_text(writing.model_text(trial.model, presentation), encoding="utf-8")
        writing.table(trial.model, trial.sample, presentation).to_csv(folder / f"{name}.csv", index=False)
    print(f"Wrote {', '.join(versions)} (.twin and .csv) to {folder}. True values:")
    print(" ".join(f"{name}={value:.4f}" for name, value in trial.model.true_values().items()))


def findings(trial: Trial) -> list[Finding]:
    try:
        return trial.findings()
    except Exception as error:  # one traceback must not end a long run
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return [Finding("traceback", f"{error!r} at {Path(frame.filename).name}:{frame.lineno}", "any")]


def main() -> int:
    args = options()
    seeds = range(args.first, args.first + args.models) if args.show is None else [args.show]
    models_with = Counter()
    failures_with = Counter()
    seeds_by_kind = defaultdict(list)
    seconds = Counter()
    failed = 0
    for seed in seeds:
        trial = Trial(seed, ci="wald" if args.wald and seed % 10 else "auto")
        if args.show is not None:
            show(trial, args.folder or Path(f"generated-{seed}"))
        start = time.process_time()
        found = findings(trial)
        seconds[seed] = time.process_time() - start
        for finding in found:
            seeds_by_kind[finding.kind if finding.is_failure else f"{finding.kind} (no failure)"].append(seed)
            if finding.is_failure or args.show is not None:
                print(f"seed {seed}: {finding.kind} [{finding.cause}] {finding.details}", flush=True)
        tags = {*trial.model.tags, *(f"change: {change}" for change in trial.changes)}
        models_with.update(tags)
        if any(finding.is_failure for finding in found):
            failures_with.update(tags)
            failed += 1
    print(f"\n{'models with':<40}{'run':>6}{'failed':>8}")
    for tag, count in sorted(models_with.items()):
        print(f"{tag:<40}{count:>6}{failures_with[tag]:>8}")
    print(f"\n{'finding':<40}{'models':>6}  first seeds")
    for kind, its_seeds in sorted(seeds_by_kind.items()):
        print(f"{kind:<40}{len(its_seeds):>6}  {', '.join(map(str, its_seeds[:6]))}")
    print("\nSlowest seeds:", ", ".join(f"{seed} ({spent:.1f} s)" for seed, spent in seconds.most_common(5)))
    print(f"{failed} of {len(seeds)} models failed, in {time.process_time():.0f} CPU seconds.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
