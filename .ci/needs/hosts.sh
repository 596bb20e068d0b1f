npm_packages @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
    @github/copilot@1.0.102 opencode-ai@1.19.5
# Its launcher for where npm runs no install scripts.
export CLAUDE_CLI="$TOOLS/node/node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"
