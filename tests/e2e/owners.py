"""A studio's token file, and a way to call a server as one of its people."""

import copy
import functools

PEOPLE = {
    "ana": "name=ana role=submitter project=alpha",
    "al": "name=al role=submitter project=alpha",
    "viewer": "name=viewer role=reader project=alpha",
    "bo": "name=bo role=submitter project=beta",
    "lead": "name=lead role=admin project=beta",
    "cy": "name=cy role=submitter",
    "alpha": "name=alpha role=submitter",  # A person who is named like a project.
    "boss": "name=boss role=admin",
    "nameless": "",
}


def replace_file(path, text):
    """Changes the file in one step, so that a server never reads half of it."""
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.replace(path)


def write_tokens(path, people):
    replace_file(path, "".join(f"{name}-s3cret {line}\n" for name, line in people.items()))


class Studio:
    """A server with PEOPLE's tokens. `studio.ana` is that server, but its calls and commands carry her token."""

    def __init__(self, start_server, folder, *flags):
        self.tokens = folder / "tokens"
        write_tokens(self.tokens, PEOPLE)
        self.server = start_server("--token-file", self.tokens, "--threads", 1, *flags)
        for name, line in PEOPLE.items():
            person = copy.copy(self.server)
            person.token_file = folder / f"{name}.token"
            write_tokens(person.token_file, {name: line})
            person.rpc = functools.partial(self.server.rpc, metadata=[("authorization", f"Bearer {name}-s3cret")])
            person.cli = functools.partial(_run_with_token, self.server, person.token_file)
            setattr(self, name, person)


def _run_with_token(server, token_file, *arguments, **options):
    return server.cli(*arguments, "--token-file", token_file, **options)
