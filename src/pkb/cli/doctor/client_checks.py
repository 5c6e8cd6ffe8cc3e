"""Checks the server that an MCP client would start, where its surroundings differ from this shell's."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pkb.cli.connect import SESSION_BUS, differing_locations, server_entry
from pkb.cli.doctor.entries import ClientEntry
from pkb.cli.doctor.findings import Finding
from pkb.config import Config
from pkb.errors import PkbError
from pkb.macos import how_to_allow, protected_folder
from pkb.paths import quote_for_shell, real_path
from pkb.sources.folder.mounts import check_is_folder

_ONLY_FOR_HTTP = {"token", "tokens", "hosts", "oauth", "requests_per_minute"}
_KEYRING_VARIABLES = (SESSION_BUS, "PYTHON_KEYRING_BACKEND")


def check_entry(entry: ClientEntry, asked_about: Sequence[Path]) -> list[Finding]:
    """Checks one client's entry. `asked_about` are the folders that were given to `pkb doctor`."""
    connected = Finding("ok", f"connected in {entry.client.path()}")
    if entry.values.get("enabled") is False or entry.values.get("disabled") is True:
        return [Finding("note", f"its entry is switched off in {entry.client.path()}.")]
    if not entry.command and entry.values.get("url"):
        return [connected]
    if "${" in entry.command and entry.client.passes_on != "few":
        return [Finding("note", f"it starts {entry.command}, which only the client can fill in. That was not checked.")]
    if fault := _why_it_cannot_start(entry):
        return [Finding("FAIL", f"{fault} Run {entry.connect_command}.")]
    if not entry.launch or entry.launch.runs_elsewhere:
        return [Finding("note", f"it starts {entry.command}, and what that leads to was not checked.")]
    config = Config.load(entry.folders)
    findings = [
        *_check_command(entry),
        *_check_folders(entry),
        *_check_served_sources(entry, config, asked_about),
        *_check_protected_folders(entry, config),
        *_check_environment(entry, config),
    ]
    return findings or [connected]


def _why_it_cannot_start(entry: ClientEntry) -> str | None:
    if not entry.command:
        return "its entry has neither a `command` nor a `url`."
    program = _find_on_its_path(entry) or shutil.which(entry.command)
    if not program:
        return f"it starts {entry.command}, which is not there."
    launch = entry.launch
    if not launch:
        return None
    if not _is_this_installation(program):
        found = replace(launch, launcher=[os.path.abspath(program), *launch.launcher[1:]])
        if cause := found.why_launcher_fails(entry.environment, entry.working_folder):
            return f"it starts {program}, which does not run ({cause})."
    return launch.why_arguments_fail()


def _find_on_its_path(entry: ClientEntry) -> str | None:
    return shutil.which(entry.command, path=os.pathsep.join(os.get_exec_path(entry.environment)))


def _is_this_installation(program: str) -> bool:
    """Whether `program` is this pkb. A Python is compared by folder, as all virtual environments link to one file."""
    own = server_entry([])["command"]
    if Path(program).name.startswith("python"):
        return Path(program).parent == Path(sys.executable).parent
    return real_path(program) == real_path(own)


def _check_command(entry: ClientEntry) -> Iterator[Finding]:
    program = _find_on_its_path(entry)
    own = server_entry([])["command"]
    if not program:
        cause = f"it starts {entry.command}, which may be on this shell's PATH alone."
        yield Finding("note", f"{cause} Run {entry.connect_command}.")
    elif not _is_this_installation(program):
        cause = f"it starts {program}, and these checks are of {own}."
        yield Finding("note", f"{cause} To use this installation, run {entry.connect_command}.")


def _check_folders(entry: ClientEntry) -> Iterator[Finding]:
    for folder in entry.folders:
        if not folder.is_absolute():
            yield Finding("note", f"it serves {folder}, below whichever folder it is started in. Give the whole path.")
            continue
        try:
            check_is_folder(folder)
        except PkbError as error:
            yield Finding("FAIL", f"{error} If it has moved, run {entry.connect_command}.")


def _check_served_sources(entry: ClientEntry, config: Config, asked_about: Sequence[Path]) -> Iterator[Finding]:
    """Notes the sources that the entry `pkb` does not serve. An entry of another name is meant for something else."""
    served = config.sources.values()
    wanted = Config.load(asked_about).sources
    names = [name for name, source in wanted.items() if not any(map(source.is_same_place, served))]
    if names and entry.name == "pkb":
        remedy = f"If it should, run {entry.connect_command_for([str(real_path(path)) for path in asked_about])}."
        yield Finding("note", f"it does not serve {', '.join(names)}. {remedy}")


def _check_protected_folders(entry: ClientEntry, config: Config) -> Iterator[Finding]:
    """Notes the folders that macOS guards. Each app has its own permissions, and pkb cannot ask about another's."""
    folders = [folder for source in config.sources.values() if (folder := source.folder)]
    paths = [real_path(entry.command), *folders] if os.path.isabs(entry.command) else folders
    by_place = {place: path for path in paths if (place := protected_folder(path))}
    for place, path in by_place.items():
        remedy = how_to_allow(place, entry.client.app_with_permissions)
        yield Finding("note", f"macOS guards {path}, in {place.title}. If the assistant is kept out: {remedy}")


def _check_environment(entry: ClientEntry, config: Config) -> Iterator[Finding]:
    """Compares what pkb finds in the entry's environment with what it finds in this shell."""
    from pkb.cli.doctor.probe import probe, probe_in

    environment = entry.environment
    ours = probe(entry.folders)
    theirs = ours if environment == os.environ else probe_in(environment, entry.folders)
    if theirs.fault:
        yield Finding("FAIL", f"its server cannot use its settings. {theirs.fault}")
    elif not (theirs.has_sources or entry.folder_arguments):
        yield _no_source(entry, theirs.settings, ours.has_sources)
    elif (theirs.settings, theirs.state) != (ours.settings, ours.state):
        yield Finding(
            "note",
            f"its server uses {theirs.settings} and {theirs.state}, and this shell {ours.settings} and {ours.state}. "
            "To share guards and history, give PKB_HOME and XDG_* the same values here and in `env` of its entry.",
        )
    else:
        for name in sorted(ours.secrets.keys() - theirs.secrets.keys()):
            yield _lost_secret(entry, name, ours.secrets[name])
        for name in sorted(ours.programs.keys() - theirs.programs.keys()):
            folder = os.path.dirname(ours.programs[name])
            yield Finding("note", f"its server may not find {name}. Give it a PATH with {folder}, {_in_entry(entry)}.")
        if entry.client.passes_on == "few" and (lost := _lost_variables(environment, config)):
            yield Finding("note", f"its server gets no {', '.join(lost)}, unless that is set {_in_entry(entry)}.")


def _no_source(entry: ClientEntry, settings: Path, shell_has_sources: bool) -> Finding:
    """Reports a server without sources. The user must delete stray variables, since `pkb connect` keeps them."""
    cause = f"its server finds no source in {settings}."
    commands = entry.connect_command if shell_has_sources else f"`pkb add FOLDER` and {entry.connect_command}"
    if names := " and ".join(differing_locations(entry.values)):
        return Finding("FAIL", f"{cause} Delete {names} {_in_entry(entry)}, and then run {commands}.")
    return Finding("FAIL", f"{cause} Run {commands}.")


def _lost_secret(entry: ClientEntry, name: str, reference: str) -> Finding:
    scheme, _, variable = reference.partition("://")
    if scheme == "env":
        cause = f"{name} refers to {variable}, which only this shell has"
        remedy = f'Run `pkb secret set {quote_for_shell(variable)}`, and use "keyring://{variable}".'
    else:
        cause = f"{name} is in a keyring that only this shell reaches"
        needed = [name for name in _KEYRING_VARIABLES if name in os.environ and name not in entry.environment]
        remedy = f"Set {' and '.join(needed) or 'the variables that the keyring needs'} {_in_entry(entry)}."
    if entry.client.passes_on == "few":
        return Finding("FAIL", f"{cause}. {remedy}")
    return Finding("note", f"{cause}, unless {entry.client.title} passes on its environment. {remedy}")


def _lost_variables(environment: dict[str, str], config: Config) -> list[str]:
    """Returns the variables of this shell that change what pkb does, and that `environment` lacks."""
    names = [f"PKB_{key.upper()}" for key in Config.model_fields if key not in _ONLY_FOR_HTTP]
    if config.semantic and not config.embeddings.url:
        names += ["HF_HOME", "HF_ENDPOINT"]
    if any(source.url.lower().startswith("s3://") and not source.password for source in config.sources.values()):
        names += sorted(name for name in os.environ if name.startswith("AWS_"))
    return [name for name in [*names, "TESSDATA_PREFIX"] if os.environ.get(name) and name not in environment]


def _in_entry(entry: ClientEntry) -> str:
    return f"in `env` of its entry in {entry.client.path()}"
