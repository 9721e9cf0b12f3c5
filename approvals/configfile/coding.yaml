# The policy for coding agents, which `use: coding` turns on. What no rule here allows is left to the default, which asks.
# A harmless program can have harmful flags, so where one has any, its rule lists the flags that are known to be safe.

# Files, whether a tool or a command names them

- name: files in the project
  path: {within: project}
  then: allow
- name: outside the project
  path: {outside: project, unlike: ["~/.claude/plans"]}
  then: ask
  message: This reaches outside the project.
- name: its plans
  path: {within: "~/.claude/plans", like: "*.md"}
  then: allow
- name: credentials
  path:
    like: &credentials
          [.env, .env.*, "*.env", .envrc, .ssh, .aws, .gnupg, .kube, .azure, .docker, .netrc, .npmrc, .pypirc, .pgpass,
           .git-credentials, .config/agentpause, .config/gh, .config/gcloud, id_rsa*, id_ecdsa*, id_ed25519*, "*.pem", "*.key",
           "*.p12", "*.pfx", "*.tfstate", "*.tfstate.backup", "*.tfvars", credentials, credentials.json, secrets.json, "secrets.y*ml",
           secrets.toml, /proc/*/environ]
    unlike: &examples [.env.example, .env.sample, .env.template]
  then: ask
  message: This file may hold credentials.
# Denied and not asked about, since the model can narrow its search at once.
- name: searching through credentials
  path: {access: read, recursive: true, like: *credentials, unlike: *examples}
  then: deny
  message: >-
    This would also print an untracked file that may hold credentials, such as .env. Use git grep, or narrow it to
    a directory or to some file names.
- name: credentials in variables
  uses: ["*KEY*", "*TOKEN*", "*SECRET*", "*PASSW*", "*CREDENTIAL*", "*DATABASE_URL*", "*_DSN", "*_key", "*_token", "*secret*", "*passw*"]
  then: ask
  message: This variable may hold a credential.
- name: its own settings and hooks
  path:
    access: [write, delete]
    like: [.claude, .codex, .gemini, .mcp.json, .git, .husky, .githooks, .pre-commit-config.yaml, .vscode/tasks.json]
    unlike: ["~/.claude/plans"]
  then: ask
  message: This changes the agent's own settings, or what git or an editor runs by itself.
- name: pipelines
  path: {access: [write, delete], like: [.github/workflows, .gitlab-ci.yml, .circleci]}
  then: ask
  message: This changes what runs with the pipeline's credentials.
- name: deleting many files
  path:
    access: delete
    recursive: true
    unlike: [node_modules, dist, build, target, coverage, htmlcov, .next, __pycache__, "*.pyc", "*.egg-info", .pytest_cache,
             .mypy_cache, .ruff_cache, .tox]
  then: ask
  message: This deletes files that a build would not make again.
- name: deleting data
  path: {access: delete, like: ["*.sqlite*", "*.db", "*.dump", "*.bak"]}
  then: ask
  message: This deletes data that git may not have.
- name: other machines
  tool: [Bash, Monitor, run_shell_command]
  url: {host: "*"}
  then: ask
  message: This names a server.

# Tools that only plan, search, or hand work to subagents, whose calls come here too

- name: planning
  tool: [TodoWrite, Task, Agent, TaskCreate, TaskGet, TaskList, TaskUpdate, TaskOutput, TaskStop, BashOutput, KillShell,
         AskUserQuestion, EnterPlanMode, ExitPlanMode, ToolSearch, WebSearch, ListAgents,
         update_plan, tool_search, "request_user_input*", clocksleep, clockcurr_time, "collaboration*_agent*", collaborationsend_message, spawn_agent, list_agent_models,
         write_todos, update_topic, ask_user, enter_plan_mode, exit_plan_mode, "tracker_*", complete_task, invoke_agent, google_web_search]
  then: allow

# Reading

- name: reading
  command: [cat, ls, head, tail, stat, diff, cmp, comm, nl, tac, rev, cut, tr, paste, column, fold, uniq, od, xxd, hexdump,
            strings, realpath, readlink, basename, dirname, md5sum, sha1sum, sha256sum, shasum, grep, egrep, fgrep, df,
            echo, printf, pwd, cd, pushd, test, "[", "true", "false", ":", sleep, seq, exit, which, type, whoami, id, uname, nproc]
  then: allow
- name: counting
  command: [wc, du, file, tree]
  only_flags: ["-[abcdfhiklmsuwFILP]", --lines, --words, --bytes, --max-depth, --exclude, --brief, --mime, --mime-type,
               --dirsfirst, --gitignore, --noreport, --prune]
  then: allow
- name: searching
  command: rg
  only_flags: ["-[ABCEFHILNPSTUabcefgilmnoqrstuvwx0]", --files, --type, --type-not, --glob, --iglob, --regexp, --hidden, "--no-*",
               --count, --count-matches, "--files-with*", --line-number, "--*-case", --fixed-strings, --word-regexp, "--*context",
               --max-count, --max-depth, --only-matching, --multiline, --replace, --json, --color, --sort, --heading, --stats]
  then: allow
- name: finding
  command: find
  only_flags: [-name, -iname, -path, -ipath, -regex, -type, -maxdepth, -mindepth, -mtime, -mmin, -newer, -size, -perm, -empty,
               -not, -o, -or, -a, -and, -prune, -print, -print0, -printf, -ls, -quit, -exec, -delete]
  then: allow
- {name: fd, command: fd, only_flags: ["-[EHIadefilt]", --extension, --type, --max-depth, --exclude, --hidden], then: allow}
- name: yq
  command: yq
  only_flags: ["-[CMPeor]"]
  when: "!command.args.exists(word, word.matches('(?i)env|load|system|eval[(]'))"
  then: allow
- {name: looking in archives, command: [unzip -l, tar -tf, tar -tzf, jar tf, zipinfo], only_flags: [], then: allow}
- {name: what is running, command: [ps, lsof -i, pgrep], only_flags: [-n, -P, -f, -l], only_args: [aux, ax, ":*"], then: allow}
- {name: sorting, command: sort, only_flags: ["-[bdfghknorstuVz]", --unique, --reverse, --numeric-sort, --key], then: allow}
- {name: sed, command: sed, only_flags: ["-[Eeinrs]", --quiet, --expression, --in-place], then: allow}
- {name: awk, command: awk, only_flags: [-F, -v], then: allow}
- name: jq
  command: jq
  only_flags: ["-[CMSacejnrs]", --raw-output, --compact-output, --sort-keys, --slurp, --tab, --arg]
  when: "!command.args.exists(word, word.matches('(^|[^.\\\\w])(env|ENV)\\\\b'))"
  then: allow
- {name: the date, command: date, only_flags: [-u, -d, -I*, --iso-8601], only_args: ["+*"], then: allow}
- {name: shell options, command: set, flags: [-e, -u, -x, -o], only_flags: ["-[eoux]"], only_args: [pipefail], then: allow}
- name: versions
  command: [python, python3, node, npm, pnpm, yarn, pip, pip3, uv, git, cargo, rustc, ruby, java, docker, make, gcc]
  flags: [--version, -V, -v]
  only_flags: [--version, -V]
  only_args: []
  then: allow
- {name: other versions, command: [node -v, npm -v, ruby -v, java -version], only_flags: [], only_args: [], then: allow}

# Changing the project

- {name: making files, command: [mkdir, touch, tee, rmdir], then: allow}
- {name: copying and moving, command: [cp, mv, git mv], only_flags: ["-[afinprRtuv]", --recursive, --force], then: allow}
- name: moving into what a build makes
  command: [mv, git mv]
  when: "command.args.size() > 1 && command.args[command.args.size() - 1].matches('(^|/)(node_modules|dist|build|target|coverage|htmlcov|__pycache__|[.](next|tox|[a-z]+_cache))(/|$)')"
  then: ask
  message: What is moved there could then be deleted unasked.
- {name: deleting, command: [rm, git rm], only_flags: ["-[dfqrRv]", --force, --recursive, --cached], then: allow}
- {name: making a script executable, command: [chmod +x, chmod u+x, chmod 755, chmod 644], only_flags: [], then: allow}

# git

- name: reading git
  command: [git status, git log, git diff, git show, git blame, git shortlog, git describe, git rev-parse, git rev-list, git ls-files,
            git ls-tree, git cat-file, git merge-base, git check-ignore, git stash list, git stash show, git worktree list,
            git remote get-url, git reflog show, git tag -l, git tag --list, git config --get]
  then: allow
- {name: who commits, command: [git config user.name, git config user.email], only_flags: [], only_args: [], then: allow}
- name: listing in git
  command: [git remote, git tag, git reflog, git stash, git fetch]
  only_flags: [-v, -n, -m, -u, -q, -C, --no-pager, --all, --tags, --prune, --oneline, --include-untracked]
  only_args: []
  then: allow
- {name: searching git, command: git grep, only_flags: ["-[ABCEFIcehilnovw]", --no-pager, --cached, --name-only], then: allow}
- name: committing
  command: [git add, git commit, git stash push, git stash pop, git stash apply, git restore --staged, git reset]
  only_flags: ["-[ACFNacmqsuv]", --all, --update, --message, --amend, --no-edit, --allow-empty, --signoff, --fixup, --quiet, --soft,
               --mixed, --include-untracked]
  then: allow
- {name: applying a patch, command: [git apply --check, git apply --stat], only_flags: [], then: allow}
- name: branching
  command: [git branch, git switch, git checkout, git merge, git rebase, git cherry-pick, git revert]
  only_flags: ["-[abcdmqrtv]", --no-pager, --all, --list, --show-current, --contains, "--*merged", --sort, --track, "--*ff*",
               --no-edit, --continue, --abort, --quiet]
  then: allow
- name: fetching
  command: [git fetch origin, git fetch upstream, git pull origin, git pull upstream]
  only_flags: [-q, -C, --tags, --prune, --rebase, --ff-only]
  when: "!command.args.exists(word, word.contains(':'))"
  then: allow
- {name: pulling, command: git pull, only_flags: [-q, -C, --rebase, --ff-only], only_args: [], then: allow}
- name: pushing
  command: git push
  then: ask
  message: This publishes commits.
- name: force push
  command: git push
  flags: [--force, -f, --mirror]
  then: deny
  message: Do not overwrite what others may have fetched. Push a new commit, or ask for --force-with-lease.
- name: force push by refspec
  command: git push
  args: ["+*"]
  then: deny
  message: A + before a branch forces the push. Push a new commit instead.
- name: deleting or overwriting a remote branch
  command: [git push --delete, git push -d, git push --prune, git push --force-with-lease]
  then: ask
  message: This removes commits that others may have fetched.
- name: deleting a remote branch by refspec
  command: git push
  args: [":*"]
  then: ask
  message: This removes commits that others may have fetched.
- name: discarding work
  command: [git reset --hard, git clean, git stash drop, git stash clear, git branch -D, git checkout -f, git checkout --force,
            git filter-branch, git reflog expire, git reflog delete, git update-ref, git gc --prune, pytest --basetemp]
  then: ask
  message: This discards work that may exist nowhere else.
- name: discarding changes to files
  command: git checkout
  when: >-
    "--" in command.flags || (!("-b" in command.flags) && (command.args.size() > 2
    || !command.args.all(word, word.matches('^(checkout|main|master|develop|trunk|-|(feature|feat|fix|bugfix|hotfix|chore)/[\\w-]+)$'))))
  then: ask
  message: If this names a file or a directory, it discards changes that are not committed. To change branch, use git switch.
- name: reading GitHub
  command: [gh pr view, gh pr list, gh pr diff, gh pr checks, gh pr status, gh issue view, gh issue list, gh run view, gh run list]
  only_flags: [--json, --state, --limit, -L, --comments, --log, --log-failed, --branch, --label, --author, --search, --name-only]
  then: allow

# Building and testing

- name: testing and checking
  command: [pytest, unittest, mypy, pyright, ruff check, ruff format, black, isort, flake8, pylint, py_compile, compileall, json.tool,
            coverage report, coverage html, tsc, eslint, prettier, jest, vitest, mocha, playwright test, vite build, next build,
            next lint, biome check, shellcheck, rspec, rubocop, phpunit, gofmt, ctest, pre-commit run, golangci-lint run,
            goimports, staticcheck, stylelint, markdownlint, yamllint, hadolint, bandit, brakeman, standardrb, rustfmt, ktlint,
            alembic history, alembic heads, alembic revision, prisma generate, prisma format, prisma validate, bin/rails generate,
            rails test, rails routes, bin/rails test, bin/rails routes, bin/rspec, bin/rubocop, rake test, rake spec, ruby -c, php -l,
            python* manage.py test, python* manage.py check, python* manage.py makemigrations, python* manage.py showmigrations,
            node --test, node --check, bash -n, npm test, npm ls, pip* list, pip* show, pip* freeze, uv pip list, uv tree]
  then: allow
- name: runners, whose commands are judged too
  command: [uv run, poetry run, pipenv run, pdm run, bundle exec, pnpm exec]
  then: allow
- name: Node's tools, which npx would fetch if the project lacked them
  command: [npx, npm exec]
  when: "command.words.filter(word, !word.startsWith('-') && word != 'exec')[0] in ['tsc', 'eslint', 'prettier', 'jest', 'vitest', 'mocha', 'playwright', 'vite', 'next', 'biome', 'stylelint', 'prisma']"
  then: allow
- name: the project's scripts
  command: [npm run test*, npm run build*, npm run lint*, npm run format*, npm run typecheck*, npm run type-check, npm run check*,
            npm run coverage, npm run dev, pnpm test*, pnpm build*, pnpm lint*, pnpm format*, pnpm typecheck*, pnpm run test*,
            pnpm run build*, pnpm run lint*, yarn test*, yarn build*, yarn lint*, yarn format*, yarn typecheck*, yarn run test*,
            yarn workspace * test*, yarn workspace * build*, yarn workspace * lint*, bun test, bun run test*, bun run build*]
  then: allow
- name: make
  command: [make, just, tox]
  only_flags: ["-[BCejknqs0-9]", --jobs, --silent, --no-print-directory, --quiet]
  only_args: [all, "build*", "test*", "check*", "lint*", fmt, format, "type*", "cover*", clean, docs, compile, verify, package, assemble,
              "py[0-9]*", "[0-9]", "[0-9][0-9]"]
  when: "!command.args.exists(word, word.contains('='))"
  then: allow
- name: Maven and Gradle
  command: [mvn, ./mvnw, gradle, ./gradlew]
  only_flags: [-q, -B, -o, -x, -T, -pl, -am, -Dtest, -Dit.test, "-Dskip*", --quiet, --info, --offline, --stacktrace, --no-daemon, --tests,
               --console, --continue, --rerun-tasks]
  only_args: [clean, compile, "test*", verify, package, "assemble*", build, check, "dependency:tree", dependencies, tasks, "spotless*",
              "checkstyle*", "ktlint*", detekt, "lint*", ":*:test", ":*:build", ":*:check", ":*:assemble*", ":*:compile*"]
  then: allow
- {name: CMake, command: cmake --build, only_flags: [-j, --parallel, --config], then: allow}
- name: compilers
  command: [cargo build, cargo test, cargo check, cargo clippy, cargo fmt, cargo doc, cargo tree, cargo bench, go build, go test,
            go vet, go fmt, go list, go doc, go version, go mod tidy, go mod download, dotnet build, dotnet test,
            cargo nextest run, go tool cover, go generate,
            swift build, swift test, mix test, mix compile, terraform fmt, terraform validate]
  then: allow
- name: other programs run by a build
  command: [cargo, go, npm, pnpm, node, git]
  flags: [--config, -exec, -toolexec, -vettool, -ldflags, --script-shell, --node-options, --eval, --import, --require, --ext-diff]
  then: ask
  message: This flag can name another program to run.
- name: installing what the project lists
  command: [npm ci, npm install, npm i, pnpm install, yarn install, bun install, uv sync, uv lock, poetry install, bundle install,
            pip install, uv pip install]
  only_flags: [-q, -r, -e, --quiet, --silent, --requirement, "--frozen*", --locked, --immutable, --no-audit, --no-fund, --all-extras, --dev]
  only_args: [., ".[[]*]"]
  then: allow
- {name: a virtual environment, command: [source, .], only_args: ["*venv/bin/activate"], then: allow}
- {name: making a virtual environment, command: [venv, uv venv], only_flags: [], then: allow}
- {name: "export, whose variables are judged too", command: export, only_flags: [], when: "args.command != 'export'", then: allow}
- {name: where modules are, sets: [PYTHONPATH, NODE_PATH], then: allow}
- {name: the test environment, sets: [RAILS_ENV, RACK_ENV, MIX_ENV], when: 'args.command.endsWith("_ENV=test")', then: allow}
- {name: building an image, command: docker build, only_flags: [-t, -f, -q, --tag, --file, --target, --no-cache], then: allow}
- {name: looking at containers, command: [docker ps, docker images, docker compose ps, docker compose logs], then: allow}

# Stated, though the default asks too, so that they hold under `default: allow` and can be given approvers

- name: publishing and deploying
  command: [npm publish, pnpm publish, yarn publish, yarn npm publish, twine upload, uv publish, poetry publish, cargo publish, gem push,
            docker push, mvn deploy, gh release create, gh release delete, gh pr merge, gh repo delete, gh workflow run, kubectl apply, kubectl create,
            kubectl delete, kubectl exec, kubectl patch, kubectl rollout, kubectl scale, helm install, helm upgrade, helm uninstall,
            terraform apply, terraform destroy, tofu apply, tofu destroy, pulumi up, pulumi destroy, ansible-playbook, vercel,
            fly deploy, firebase deploy, netlify deploy, wrangler deploy, serverless deploy, cdk deploy, pytest --pastebin, "*deploy*"]
  then: ask
  message: This publishes or deploys.
- name: scripts that publish or deploy
  command: [make, just, npm run, pnpm, yarn, bun run, gradle, gradlew, mvn, mvnw]
  args: ["*deploy*", "*publish*", "*release*", "*push*", "*upload*"]
  then: ask
  message: By its name, this publishes or deploys.
- name: other users and machines
  command: [sudo, doas, ssh, scp, rsync, nc, ncat, socat]
  then: ask
  message: This acts as another user, or on another machine.
- name: disks and processes
  command: ["mkfs*", dd, shred, wipefs, shutdown, reboot, crontab, systemctl, killall, pkill]
  then: ask
  message: This changes the machine, and not the project.
- name: the environment
  command: [printenv]
  then: ask
  message: The environment may hold credentials.
- name: its own hook
  command: ["agentpause[-_]hook"]
  then: deny
  message: Only the developer changes how this agent is governed.
