"""`pkb completion`: completes commands and options in the shell."""

from typing import Literal


def completion(shell: Literal["bash", "zsh", "fish", "powershell"], /, *, install: bool = False) -> None:
    """Print a script that completes pkb's commands: `source <(pkb completion bash)`.

    Args:
        shell: The shell that the script is for.
        install: Save the script where the shell finds it, and load it from the shell's start-up file.
    """
    from pkb.cli.app import overview

    app = overview()
    if install:
        print(f"Saved {app.install_completion(shell=shell)}. Open a new shell to use it.")
    else:
        print(app.generate_completion(shell=shell))
