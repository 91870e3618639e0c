package main

// storeCommands look after the store as a whole.
type storeCommands struct {
	Sessions sessionsCmd `cmd:"" help:"List, show or export what is recorded."`
	Forget   forgetCmd   `cmd:"" help:"Erase a session, or everything older than a date."`
	Backup   backupCmd   `cmd:"" help:"Copy the store to a new file, even while it is in use."`
	GenKey   genKeyCmd   `cmd:"" help:"Print a new key for encrypting the store."`
	Encrypt  encryptCmd  `cmd:"" help:"Encrypt an existing store with SAKUR4_KEY or SAKUR4_KEY_FILE."`
}
