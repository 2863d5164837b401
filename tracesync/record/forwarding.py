"""Gets the wrapper's variables past a launcher, to the ranks on other hosts."""

import os

from tracesync.record.launch import with_wrapper

# Only Open MPI's mpirun forwards nothing by default. Settings reach it even from inside a script, as -x would not.
# Version 4 keeps here what the -x lines of a tuning file name. It refuses mca_base_env_list together with -x.
_OPEN_MPI_4 = "OMPI_MCA_mca_base_env_list_internal"
_OPEN_MPI_5, _OPEN_MPI_5_DEFAULT = "PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*"
_PRELOAD = "LD_PRELOAD"
_HYDRA_OPTIONS = ("-env", "-genv")


def forwarding_variables(names: list[str]) -> dict[str, str]:
    for_4 = [*filter(None, [os.environ.get(_OPEN_MPI_4)]), *names]
    for_5 = [os.environ.get(_OPEN_MPI_5) or _OPEN_MPI_5_DEFAULT, *names]
    return {_OPEN_MPI_4: ";".join(for_4), _OPEN_MPI_5: ",".join(for_5)}


def keeping_wrapper(command: list[str]) -> list[str]:
    """Adds the wrapper where the command sets LD_PRELOAD itself, and would so drop it.

    That is `-x LD_PRELOAD=...`, `env LD_PRELOAD=...`, `-genv LD_PRELOAD ...` and `--export=ALL,LD_PRELOAD=...`.
    """

    def kept(setting: str) -> str:
        name, equals, libraries = setting.partition("=")
        return f"{name}={with_wrapper(libraries)}" if name == _PRELOAD and equals else setting

    words = list(command)
    for index, word in enumerate(command):
        if index >= 2 and command[index - 1] == _PRELOAD and command[index - 2] in _HYDRA_OPTIONS:
            words[index] = with_wrapper(word)
        elif word.startswith("--export="):
            words[index] = "--export=" + ",".join(map(kept, word.removeprefix("--export=").split(",")))
        else:
            words[index] = kept(word)
    return words
