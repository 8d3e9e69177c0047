# project.yaml
apiVersion: helix.ml/v1alpha1
kind: Project
metadata:
  name: my-fullstack-app
spec:
  description: "Full-stack web application"
  technologies: [React, Go, PostgreSQL]
  guidelines: |
    Use conventional commits. All PRs require tests.

  repositories:
    - url: "https://github.com/org/my-api"
      branch: main
      primary: true                    # exactly one primary when there are several
    - url: "https://github.com/org/my-frontend"
      branch: main

  startup:
    script: |
      #!/bin/bash
      set -e
      go mod download
      go run ./cmd/server

  auto_start_backlog_tasks: true       # orchestrator pulls from backlog when there's capacity

  kanban:
    wip_limits:                        # 0 = unlimited
      planning: 5
      implementation: 3
      review: 3

  tasks:                               # seeds cards on the board; omit in production
    - title: Set up CI
      description: Run the tests on every push.

  agent:
    name: builder
    runtime: claude_code
    model: claude-sonnet-4-5
    provider: anthropic
    credentials: subscription
    tools: {web_search: true}
    display: {resolution: 1080p}
    system_prompt: Be brief.
