# Works an issue that gets the label `fcao`, opens a pull request, and follows it. See docs/ci.md.
name: FCAO works an issue

on:
  issues:
    types: [labeled]

permissions:
  contents: read

jobs:
  work:
    if: github.event.label.name == 'fcao'
    runs-on: ubuntu-latest
    timeout-minutes: 350
    concurrency: fcao-issue-${{ github.event.issue.number }}
    env:
      GH_REPO: ${{ github.repository }}
    steps:
      - name: Require write access
        # To label an issue takes less than that.
        env:
          GH_TOKEN: ${{ secrets.FCAO_GITHUB_TOKEN }}
          SENDER: ${{ github.event.sender.login }}
        run: |
          permission=$(gh api "repos/$GH_REPO/collaborators/$SENDER/permission" --jq .permission)
          [ "$permission" = admin ] || [ "$permission" = write ]

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install FCAO
        env:
          FCAO_GIT_URL: ${{ vars.FCAO_GIT_URL }}
        run: pipx install "git+${FCAO_GIT_URL:?set the variable FCAO_GIT_URL}"

      # Install the project's dependencies here, so that its checks can run.

      - name: Put the signing key in place
        env:
          SIGNING_KEY: ${{ secrets.FCAO_SIGNING_KEY }}
        run: |
          umask 077
          keys="${XDG_DATA_HOME:-$HOME/.local/share}/fcao/keys"
          mkdir -p "$keys"
          printf '%s\n' "${SIGNING_KEY:?set the secret FCAO_SIGNING_KEY}" > "$keys/signing-key.pem"

      - name: Work the issue, and follow its pull request
        env:
          # A push with the job's own token would start no CI. Agents and checks get neither token.
          GH_TOKEN: ${{ secrets.FCAO_GITHUB_TOKEN }}
          # The variable that `api_key_env` names in fcao.yaml.
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
          ISSUE: ${{ github.event.issue.number }}
          LINGER: 1h
          EVERY: 30s
        run: |
          # What agents print must not pass for a command to the runner.
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          git config credential.helper '!gh auth git-credential'
          fcao run --issue "$ISSUE" --base HEAD --profile fcao.yaml
          fcao pr --follow --rounds 3 --linger "$LINGER" --every "$EVERY"
