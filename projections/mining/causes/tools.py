"""Causes in a sandbox, or in the tools of a language."""

from forge.projections.mining.causes.cause import Cause

_DENIED = r"(?i:operation not permitted|permission denied|read-only file system)"

CAUSES = (
    # Sandboxes
    Cause(
        "bind: operation not permitted",
        r"listen tcp\S* \S+ bind: operation not permitted|^Error: listen EPERM: operation not permitted",
        "Ask the user for approval before a command that listens on a port: the sandbox does not allow it.",
    ),
    Cause(
        "the sandbox hides the system's certificates",
        r"^(?:Post|Get|Patch|Put) .*x509: OSStatus -26276",
        "Ask the user to let `gh` run outside the sandbox, since it cannot verify certificates inside.",
        r"\bgh ",
    ),
    Cause(
        "Go's cache is not writable",
        rf"[/\\]go-build\b\S*: {_DENIED}",
        "Set `GOCACHE` to a folder that you may write, such as `/tmp/go-build`: the default one is not writable.",
    ),
    Cause(
        "Gradle's home is not writable",
        r"/\.gradle/\S+\.lck \(Operation not permitted\)",
        "Set `GRADLE_USER_HOME` to a folder that you may write: the default one is not writable.",
    ),
    Cause(
        "npm's cache is not writable",
        r"^(?:npm (?:error|ERR!)|\"summary\":) \"?Your cache folder contains root-owned",
        "Set `npm_config_cache` to a folder that you may write, such as `/tmp/npm-cache`, for `npm` and `npx`: the "
        "default one is not writable.",
    ),
    Cause(
        "uv's cache is not writable",
        r"^error: (?i:failed to) (?:initialize cache at|(?:open file|create directory) .*\.cache/uv)",
        "Set `UV_CACHE_DIR` to a folder that you may write, such as `/tmp/uv-cache`: the default one is not writable.",
    ),
    # Languages and their tools
    Cause(
        "the system's Python is externally managed",
        r"^error: externally-managed-environment",
        "Install Python packages into a virtual environment: the system's Python refuses `pip install`.",
    ),
    Cause(
        "a package's build is out of date",
        r"^SyntaxError: (?:Export named '\w+' not found in module '\S+/dist/|The requested module '\S+/dist/.* export)",
        "Build a package again after you change it or pull: other code imports it from its `dist/`.",
        unless="node_modules",
        when="when an export is not found in a package's `dist/`",
    ),
    Cause(
        "a package's module is run as a script",
        r"^ImportError: attempted relative import with no known parent",
        "Run a module of a package as `python -m package.module`, not by its path.",
        r"\bpython[\d.]* \S+\.py\b",
    ),
    Cause(
        "rg has no such file type",
        r"unrecognized file type: [jt]sx$",
        "Give `rg` the type `ts` or `js`, which cover `.tsx` and `.jsx` files too.",
    ),
    Cause(
        "pnpm is to add to the workspace's root",
        r"ERR_PNPM_ADDING_TO_ROOT",
        "Tell `pnpm add` where a dependency goes: `--filter` with a package's name, or `-w` for the workspace's root.",
    ),
    Cause(
        "the test database lacks a migration",
        r"Migrations are pending\. To resolve this issue",
        "Run `bin/rails db:migrate RAILS_ENV=test` before the tests when there is a new migration.",
        r"\b(?:rspec|test)\b",
    ),
    Cause(
        "xcodebuild has no such destination",
        r"^xcodebuild: error: Unable to find a (?:device|destination) matching",
        "Do not guess a simulator's name: take `-destination` from what `xcodebuild -showdestinations` lists.",
    ),
    Cause(
        "CocoaPods needs UTF-8",
        r"Unicode Normalization not appropriate for ASCII-8BIT",
        "Set `LANG=en_US.UTF-8` when you run `pod`.",
        r"\bpod ",
    ),
    Cause(
        "a gem is active in another version",
        r"You have already activated \S+ \S+ but your Gemfile requires",
        "Run Ruby tools through `bundle exec`.",
    ),
    Cause(
        "cargo test takes one filter",
        r"^error: unexpected argument '\w[\w:]*' found",
        "Give `cargo test` one filter, or put several after `--`.",
        r"\bcargo test\b[^|;&]*? [A-Za-z_][\w:]* [A-Za-z_]",
    ),
    Cause(
        "cargo has no package {name}",
        r"^error: package ID specification `(?P<name>[\w-]+)` did not match",
        "There is no package `{name}`: run `cargo test` and its kin without `-p`, or with a name from `Cargo.toml`.",
    ),
    Cause(
        "a crate has no library",
        r"^error: no library targets found in package",
        "Run `cargo` without `--lib` on a crate that has only binaries.",
    ),
    Cause(
        "a Go package needs build tags",
        r": build constraints exclude all Go files",
        "Give `go test` the `-tags` that a package's `//go:build` lines name: without them it has no files.",
        r"(?s)^(?!.*GOOS=).*\bgo (?:test|vet) .*(?:test|e2e|integration)",
    ),
    Cause(
        "a test binary is built for another system",
        r"^fork/exec \S+\.test(?:\.exe)?: exec format error",
        "For another `GOOS` or `GOARCH`, only compile the tests, with `go test -c`: they cannot run here.",
        r"\bGO(?:OS|ARCH)=",
    ),
    Cause(
        "a folder has several .NET projects",
        r"^MSBUILD : error MSB1011",
        "Name the project or solution file in `dotnet` commands: the folder has more than one.",
    ),
    Cause(
        "a container is asked for a terminal",
        r"^the input device is not a TTY",
        "Run `docker` without `-t`, and `docker compose exec` with `-T`: the shell has no terminal.",
    ),
    Cause("Docker is not running", r"Cannot connect to the Docker daemon|failed to connect to the docker API", None),
)
