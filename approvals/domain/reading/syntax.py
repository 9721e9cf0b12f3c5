"""What well-known programs make of their words. It says nothing of whether they are harmless: policy does that.

Any other program's words may each be a file that it reads or writes, and any of its flags may take a value.
"""

from typing import Literal, NamedTuple

Role = Literal["text", "read", "write", "delete", "any"]


class Syntax(NamedTuple):
    """`text`, `read` and `write` list the flags that take such a value, and `switches` some that take none."""

    operands: Role = "any"
    text: str = ""
    read: str = ""
    write: str = ""
    switches: str = ""
    first_is_text_unless: str | None = None  # its first operand is a pattern or a script, unless one of these gives it
    clusters: bool = True

    def value_of(self, flag: str) -> Role | None:
        roles: dict[Role, str] = {"text": self.text, "read": self.read, "write": self.write}
        return next((role for role, flags in roles.items() if flag in flags.split()), None)


class Wrapper(NamedTuple):
    """It runs the command that follows its own flags and `skips` more words. With any other flag that is not known."""

    switches: str = ""
    valued: str = ""
    skips: int = 0
    is_aside: bool = True


def _each(names: str, syntax: Syntax) -> dict[str, Syntax]:
    return dict.fromkeys(names.split(","), syntax)


_CONTEXT = "-A -B -C -m --after-context --before-context --context --max-count"
_LOG = "-S -G -n --grep --author --since --until --after --before --format --pretty --date"
_SEARCH = Syntax(
    "read",
    f"-e --regexp {_CONTEXT} -d --directories --exclude --exclude-dir",
    "-f --file --include",
    first_is_text_unless="-e -f",
)
_AWK = Syntax("read", "-F -v", "-f", first_is_text_unless="-f")
PROGRAMS = {
    **_each("echo,printf,true,false,:,sleep,seq,basename,dirname,tr,which,type,uname,set,exit,pwd", Syntax("text")),
    **_each("cat,ls,wc,du,stat,diff,cmp,comm,nl,tac,rev,realpath,readlink,column,od,strings,paste", Syntax("read")),
    **_each(
        "md5sum,sha1sum,sha256sum,shasum,test,[,source,.,cd,pushd,df,fold,hexdump,base64,less,more", Syntax("read")
    ),
    **_each("head,tail", Syntax("read", "-n -c --lines --bytes")),
    **_each("grep,egrep,fgrep,git grep", _SEARCH._replace(first_is_text_unless="-e -f --regexp --file")),
    **_each("awk,gawk,mawk", _AWK),
    **_each("mkdir,touch,tee,chmod,chown,truncate,ln,uniq,xxd", Syntax("write", "-m")),
    **_each("rm,rmdir,unlink,shred,git rm", Syntax("delete")),
    **_each("cp,mv,git mv", Syntax("read", write="-t --target-directory")),
    **_each("git log,git show,git diff,git shortlog,git reflog", Syntax("read", _LOG, write="--output")),
    **_each("git status,git ls-files,git rev-parse,git rev-list,git describe,git add,git ls-tree", Syntax("read")),
    **_each("git commit,git tag,git merge,git stash", Syntax("read", "-m --message --author", "-F --file")),
    **_each("git branch,git switch,git check-ignore", Syntax("text")),
    **_each("go,terraform,java,javac,gcc,g++,clang,openssl,gofmt", Syntax(clusters=False)),
    "rg": Syntax(
        "read",
        f"-e --regexp -t -T --type --type-not -r --replace {_CONTEXT}",
        "-f --file -g --glob --iglob",
        first_is_text_unless="-e -f --regexp --file --files",
    ),
    "sed": Syntax("read", "-e --expression", "-f --file", first_is_text_unless="-e -f --expression --file"),
    "jq": Syntax("read", read="-f --from-file", first_is_text_unless="-f --from-file"),
    "cut": Syntax("read", "-d -f -c -b --delimiter --fields"),
    "sort": Syntax("read", "-t -k --key --field-separator", write="-o --output"),
    "tree": Syntax("read", "-I -L -P", write="-o"),
    "file": Syntax("read"),
    "date": Syntax("text", "-d --date", "-f --file -r --reference"),
    "git": Syntax(text="-c", read="-C", switches="--no-pager -P --no-optional-locks"),
    "git blame": Syntax("read", "-L"),
    "git checkout": Syntax(text="-b -B"),
    "make": Syntax(read="-C -f --directory --file", switches="-s -k -B -n --silent --no-print-directory"),
    "pytest": Syntax(text="-k -m -n --tb --maxfail", write="--junitxml --junit-xml --basetemp"),
    "npm": Syntax(text="-w --workspace", read="--prefix", switches="-s --silent"),
    "pnpm": Syntax(text="-F --filter", read="-C --dir", switches="-r -s --recursive --silent"),
    "yarn": Syntax(read="--cwd", switches="-s --silent"),
    "pip": Syntax(switches="-q --quiet"),
    "pip install": Syntax(read="-r -e -c --requirement --editable"),
    "uv pip": Syntax(read="-r -e -c --requirement --editable"),
    "fd": Syntax("read", "-e -t -d -E --extension --type --max-depth --exclude", first_is_text_unless=""),
    **_each("mvn,mvnw", Syntax(text="-pl -P -T", switches="-am -q -B -o", clusters=False)),
    **_each("gradle,gradlew", Syntax(text="--tests -x")),
    "kubectl": Syntax(text="-n --namespace --context -l -o"),
    "curl": Syntax(text="-X -w -A -m --request --max-time", write="-o --output"),
}
WITH_SUBCOMMANDS = {name.partition(" ")[0] for name in PROGRAMS if " " in name}
EXPAND_PATTERNS = ("git", "rg", "grep", "egrep", "fgrep")  # themselves, so that quoting one hides nothing
TAKE_A_BARE_HOST = ("curl", "wget")
SAME_FLAGS = {"rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"}}
CHANGE_DIRECTORY = {"git": ("-C",), "make": ("-C", "--directory")}
_RUNNER = Wrapper(is_aside=False)
WRAPPERS = {
    "env": Wrapper("-i - --ignore-environment", "-u --unset"),
    "timeout": Wrapper("--foreground --preserve-status -v", "-s -k --signal --kill-after", skips=1),
    "nice": Wrapper(valued="-n"),
    "ionice": Wrapper(valued="-c -n"),
    "stdbuf": Wrapper(valued="-i -o -e"),
    "time": Wrapper("-p -v"),
    "nohup": Wrapper(),
    "setsid": Wrapper("-f -w"),
    "command": Wrapper("-p"),
    "builtin": Wrapper(),
    "exec": Wrapper(),
    "busybox": Wrapper(),
    "xargs": Wrapper("-0 -r -t --null --no-run-if-empty", "-n -P -I -L"),
    "sudo": Wrapper("-n -E -H", "-u -g --user --group", is_aside=False),
    "doas": Wrapper("-n", "-u", is_aside=False),
    "npx": Wrapper("-y --yes --no-install --no", is_aside=False),
    "uv run": Wrapper("-q --quiet --frozen --locked --no-sync --all-extras", "--extra --group", is_aside=False),
    **dict.fromkeys(["poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"], _RUNNER),
}
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")
# These take commands as text or in a language of their own, or change what later words mean.
RUN_ANYTHING = {
    *("eval", "alias", "trap", "let", "enable", "hash", "shopt", "fc", "coproc", "mapfile", "readarray", "compgen"),
    *("su", "watch", "parallel", "flock", "script", "chroot", "nsenter", "unshare", "strace", "runuser", "pkexec"),
    *("fish", "csh", "tcsh", "pwsh", "powershell", "cmd", "at", "batch"),
}
# No program is known to run another, or to change where it acts, because of these.
PLAIN_VARIABLES = {
    *("CI", "DEBUG", "VERBOSE", "NO_COLOR", "FORCE_COLOR", "TERM", "COLUMNS", "TZ", "LANG", "LC_ALL", "PORT"),
    *("NODE_ENV", "RUST_LOG", "RUST_BACKTRACE", "LOG_LEVEL", "CGO_ENABLED", "GOOS", "GOARCH"),
    *("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED"),
}
PLAIN_GIT_SETTINGS = ("color.", "advice.", "user.name=", "user.email=", "core.quotepath=", "commit.gpgsign=false")
