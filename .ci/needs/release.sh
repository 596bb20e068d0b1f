debian binutils curl
npm_packages @anthropic-ai/mcpb@2.1.2
