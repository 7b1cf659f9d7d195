"""Scripts whose answers must be exactly right, whatever their neighbours do."""

from __future__ import annotations

import json
import re

from .findings import Fault
from .folder import NOTES
from .trial import Kind, Load, Trial

ROW = {"order": 1048576, "customer": "Example Ltd", "city": "Rotterdam", "total": 1249.5}


async def plain_print(trial: Trial) -> None:
    script = f"print({trial.mark!r}, {trial.number} * 3)"
    await trial.expect(script, f"{trial.mark} {trial.number * 3}")


async def calls_in_turn(trial: Trial) -> None:
    # The pause falls between an effect and its answer, where a kill does most harm.
    script = f"""
        print(steady_act(id="{trial.mark}-a", text="abc"))
        print(steady_act(id="{trial.mark}-b", pause_ms={trial.number % 40}))
    """
    await trial.expect(script, f"{trial.mark}-a 3 0\n{trial.mark}-b 0 0")


async def parallel_calls(trial: Trial) -> None:
    script = f"""
        import threading
        answers = [None] * 4
        def call(n):
            answers[n] = steady_act(id=f"{trial.mark}-{{n}}", text="x" * n, pause_ms=40 - 10 * n)
        threads = [threading.Thread(target=call, args=[n]) for n in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        print(*answers, sep="\\n")
    """
    await trial.expect(script, "\n".join(f"{trial.mark}-{n} {n} 0" for n in range(4)))


async def built_ins(trial: Trial) -> None:
    note = trial.number % NOTES
    script = f"""
        print(read_file("notes/{note}.txt"))
        print(len(list_dir(path="notes")), len(find_files("*.txt", path="notes")))
        print([match["text"] for match in search_files("e {note}$", path="notes")])
    """
    await trial.expect(script, f"note {note}\n{NOTES} {NOTES}\n['note {note}']")


async def user_tool(trial: Trial) -> None:
    await trial.expect(f"print(chatty(text={trial.mark!r}))", trial.mark[::-1])


async def short_session(trial: Trial) -> None:
    first = await trial.run(f"kept = {trial.mark!r}\nprint(kept)", session="new")
    session = re.search(r"ses_\w+", first.text)
    if first.is_error or not session or not first.text.startswith(f"{trial.mark}\n\n"):
        trial.fail(Fault.WRONG_ANSWER, first.text)
        return
    second = await trial.run('print(steady_act(id=kept + "-a"))', session=session[0])
    if second.is_error or second.text != f"{trial.mark}-a 0 0\n\nSession: {session[0]}":
        trial.fail(Fault.WRONG_ANSWER, second.text)


async def large_text(trial: Trial) -> None:
    size = trial.scale.text_bytes
    script = f'print(steady_act(id="{trial.mark}-a", text="word" * {size // 4}))'
    await trial.expect(script, f"{trial.mark}-a {size} 0")


async def large_table(trial: Trial) -> None:
    count = trial.scale.rows_bytes // len(json.dumps(ROW, separators=(",", ":")) + ",")
    script = f'print(steady_act(id="{trial.mark}-a", rows=[{ROW}] * {count}))'
    await trial.expect(script, f"{trial.mark}-a 0 {count}")


async def unparsable_request(trial: Trial) -> None:
    """Not a script, but an agent's slip."""
    for params in ('{"name": "execute_', "[" * 500 + "]" * 500):
        answer = await trial.host.request_unparsable(params)
        if answer is not None and "error" not in answer:
            trial.fail(Fault.WRONG_ANSWER, json.dumps(answer))


COMMON = {
    Kind(plain_print): 45,
    Kind(calls_in_turn): 32,
    Kind(parallel_calls): 9,
    Kind(built_ins): 9,
    Kind(user_tool): 3,
    Kind(short_session): 2,
}
"""Each kind, with its share of a hundred trials."""

RARE = [Kind(large_text, Load.ALONE), Kind(large_table, Load.ALONE), Kind(unparsable_request)]
