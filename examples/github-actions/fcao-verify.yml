# Passes if a known key has certified the tree of the pull request's head. See docs/ci.md.
name: FCAO verifies a certificate

on:
  # This event runs the workflow as the base has it, so a pull request cannot change its own judge.
  # Nothing of the pull request is checked out or run, and it must stay so.
  pull_request_target:
    # FCAO edits the body when it has certified a commit that someone else pushed.
    types: [opened, reopened, synchronize, edited]

permissions:
  contents: read

jobs:
  # `fcao pr --follow` sends no agent to mend a job of this name.
  fcao-verify:
    if: startsWith(github.head_ref, 'fcao/')
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - name: Install FCAO
        env:
          FCAO_GIT_URL: ${{ vars.FCAO_GIT_URL }}
        run: pipx install "git+${FCAO_GIT_URL:?set the variable FCAO_GIT_URL}"

      - name: Verify the certificate of the head's tree
        env:
          GH_TOKEN: ${{ github.token }}
          HEAD_URL: ${{ github.event.pull_request.head.repo.clone_url }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          PUBLIC_KEY: ${{ vars.FCAO_PUBLIC_KEY }}
        run: |
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          cd "$(mktemp -d)"
          printf '%s\n' "${PUBLIC_KEY:?set the variable FCAO_PUBLIC_KEY}" > key.pem
          git init -q
          git config credential.helper '!gh auth git-credential'
          git fetch -q --depth=1 -- "$HEAD_URL" "$HEAD_SHA"
          tree=$(git rev-parse "$HEAD_SHA^{tree}")
          git fetch -q -- "$HEAD_URL" "refs/fcao/certificates/$tree/*:refs/found/*" || true
          for found in $(git for-each-ref --format='%(objectname)' refs/found); do
            if git cat-file blob "$found:certificate.json" > certificate.json &&
              fcao verify certificate.json --key key.pem --for "$HEAD_SHA"; then
              exit 0
            fi
          done
          echo "The known key has not certified the tree $tree."
          exit 1
