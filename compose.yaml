# Errand with its own Redis. See docs/reference/deploying.md.
name: errand

services:
  errand:
    build: .
    # Collects the processes that MCP servers and command tools leave behind.
    init: true
    restart: unless-stopped
    # The owner of the bot folder, who can read its .env and write its data/.
    user: "${BOT_USER:-1000:1000}"
    environment:
      REDIS_URL: redis://redis:6379
    volumes:
      - type: bind
        source: ${BOT_FOLDER:-.}
        target: /bot
        bind:
          create_host_path: false
    # Errand gives started writes 25 s to end.
    stop_grace_period: 35s
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:8-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      # While it loads its data, Redis answers with an error.
      test: redis-cli ping | grep -q PONG
      interval: 5s
      start_period: 60s

volumes:
  redis:
