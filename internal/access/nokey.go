package access

// NoKey is for clients that insist on an API key where the server wants none. It counts as no key.
const NoKey = "sakur4-no-key"
