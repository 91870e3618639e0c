package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sakur4/backend"
	"sakur4/fabric"
)

// Snapshots saves the server's cache to slot files, and loads it back.
type Snapshots struct {
	Store *fabric.Store
	// Server may be nil for Remove.
	Server *backend.Server
	// Dir is the server's --slot-save-path as seen from here, if that is known.
	Dir string
	// Tenants are those whose proxied chats it may look up; nil is everyone's.
	Tenants []fabric.Hash
}

// Snapshot is the result of saving a slot.
type Snapshot struct {
	SnapshotID string `json:"snapshot_id"`
	// FilePath is a bare name where the server's folder cannot be seen from here.
	FilePath  string  `json:"file_path"`
	SizeBytes *int64  `json:"size_bytes"`
	ElapsedMS float64 `json:"elapsed_ms"`
	Slot      int     `json:"slot"`
	Tokens    int     `json:"tokens"`
	Note      string  `json:"note,omitempty"`
}

// Restored is the result of loading a snapshot.
type Restored struct {
	Restored      bool    `json:"restored"`
	RestoreTimeMS float64 `json:"restore_time_ms"`
	Detail        string  `json:"detail"`
	Slot          int     `json:"slot"`
	Tokens        int     `json:"tokens"`
}

const snapshotID, snapshotFile = "snap_", "sakur4-snap_"

func (s Snapshots) lease(ctx context.Context, slot int) (*backend.Lease, error) {
	if s.Server.Llama && s.Server.Slots > 0 && (slot < 0 || slot >= s.Server.Slots) {
		return nil, fmt.Errorf("unknown slot %d: the server has slots 0 to %d", slot, s.Server.Slots-1)
	}
	return s.Server.Alone(ctx)
}

// Save writes the session's cache to a new file. The server chooses a chat's slot itself, so slot 0, the
// default, stands for wherever the session's proxied chat is, or failing that for the slot that ran last.
func (s Snapshots) Save(ctx context.Context, scope fabric.Scope, slot int) (Snapshot, error) {
	began := time.Now()
	lease, err := s.lease(ctx, slot)
	if err != nil {
		return Snapshot{}, err
	}
	defer lease.Release()
	slot, owners, err := s.locate(ctx, lease, scope, slot)
	if err != nil {
		return Snapshot{}, err
	}
	id := strings.ToLower(rand.Text()[:12])
	name := snapshotFile + id + ".bin"
	for _, owner := range owners {
		if err := claimSlotFile(ctx, s.Store, s.Server, owner, name); err != nil {
			return Snapshot{}, err
		}
	}
	file, err := lease.Save(ctx, slot, name)
	if err != nil {
		return Snapshot{}, err
	}
	done := Snapshot{SnapshotID: snapshotID + id, FilePath: name, ElapsedMS: milliseconds(time.Since(began)), Slot: slot, Tokens: file.Tokens}
	if file.Bytes > 0 {
		done.SizeBytes = &file.Bytes
	}
	switch _, err := os.Stat(s.path(name)); {
	case s.Server.Simulated:
		done.Note = "simulated: the file lasts only as long as this process"
	case err == nil:
		done.FilePath = s.path(name)
	default:
		done.Note = fmt.Sprintf("the file is in the server's --slot-save-path, which is not %s: set SAKUR4_SNAPSHOT_DIR to that folder", s.path(""))
	}
	if file.Tokens == 0 {
		done.Note = strings.TrimSuffix(fmt.Sprintf("slot %d was empty; %s", slot, done.Note), "; ")
	}
	return done, nil
}

// claimSlotFile records whose tokens a slot file is about to hold, so that forgetting the session finds it.
// A simulation writes no file, and a record of one could never be cleared.
func claimSlotFile(ctx context.Context, store *fabric.Store, server *backend.Server, owner fabric.Scope, name string) error {
	if server.Simulated {
		return nil
	}
	return store.AddSlotFile(ctx, owner, name)
}

func (s Snapshots) path(name string) string { return filepath.Join(cmp.Or(s.Dir, os.TempDir()), name) }

// locate returns the slot to save, and the sessions whose tokens it may hold.
func (s Snapshots) locate(ctx context.Context, lease *backend.Lease, scope fabric.Scope, slot int) (int, []fabric.Scope, error) {
	owners := []fabric.Scope{scope}
	latest, err := s.Store.Turns(ctx, fabric.TurnFilter{Limit: 1})
	if err != nil {
		return 0, nil, err
	}
	chat, err := Planner{Store: s.Store, Tenants: s.Tenants}.find(ctx, scope, fromProxy)
	if err == nil && slot == 0 {
		turn, err := s.Store.LatestTurn(ctx, chat)
		if err != nil {
			return 0, nil, err
		}
		others := len(latest) > 0 && latest[0].ID != turn.ID
		if tokens := resumePoint(ctx, s.Store, s.Server, turn); tokens != nil {
			slot, err = lease.Hold(ctx, tokens, others)
			return slot, owners, err
		}
		if others {
			return 0, nil, fmt.Errorf("another chat has run since session %q, and the store cannot give its exact prompt: take the snapshot right after one of its turns", scope.Session)
		}
	} else if err != nil && !errors.Is(err, errNoChat) {
		return 0, nil, err
	}
	if slot == 0 {
		slot = lease.LatestSlot(ctx)
	}
	for _, turn := range latest {
		owners = append(owners, turn.Scope)
	}
	return slot, owners, nil
}

// Restore loads a snapshot into a slot. path is its file, its bare name or its id.
func (s Snapshots) Restore(ctx context.Context, scope fabric.Scope, path string, slot int) (Restored, error) {
	began := time.Now()
	lease, err := s.lease(ctx, slot)
	if err != nil {
		return Restored{}, err
	}
	defer lease.Release()
	name, err := s.resolve(ctx, scope, strings.TrimSpace(path))
	if err != nil {
		return Restored{}, err
	}
	file, err := lease.Restore(ctx, slot, name)
	if backend.Answered(err) {
		err = fmt.Errorf("the server could not load %s, which must be in its --slot-save-path and come from the same model%s: %w", name, s.known(ctx, scope), err)
	}
	if err != nil {
		return Restored{}, err
	}
	detail := fmt.Sprintf("slot %d holds %d tokens, and a request that starts with them goes on from there", slot, file.Tokens)
	if s.Server.Simulated {
		detail += " (simulated)"
	}
	return Restored{true, milliseconds(time.Since(began)), detail, slot, file.Tokens}, s.Store.SlotFileRestored(ctx, name)
}

// resolve returns the bare name that the server takes. It refuses what cannot work, since a failed restore empties the slot.
func (s Snapshots) resolve(ctx context.Context, scope fabric.Scope, path string) (string, error) {
	name := filepath.Base(path)
	if id, ok := strings.CutPrefix(strings.ToLower(path), snapshotID); ok && !strings.ContainsAny(id, `./\`) {
		name = snapshotFile + id + ".bin"
	}
	files, err := s.Store.SlotFiles(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(files, func(f fabric.SlotFile) bool { return f.Name == name })
	info, err := os.Stat(s.path(name))
	switch isHere := err == nil && info.Mode().IsRegular(); {
	case i >= 0 && files[i].Session == "":
		return "", fmt.Errorf("%s belongs to a session that was forgotten", name)
	case isHere || i >= 0 && s.Dir == "" || s.Server.Simulated && strings.HasPrefix(name, snapshotFile):
		return name, nil
	case s.Dir == "" && !s.Server.Simulated && strings.HasSuffix(name, ".bin"):
		return name, nil // only the server can tell
	}
	return "", fmt.Errorf("no snapshot %.200q is in %s, and the server reads only its --slot-save-path%s", path, s.path(""), s.known(ctx, scope))
}

func (s Snapshots) known(ctx context.Context, scope fabric.Scope) string {
	files, _ := s.Store.SlotFiles(ctx)
	var names []string
	for _, f := range files {
		isOurs := f.Project == scope.Project && (s.Tenants == nil || f.Session == scope.Session)
		if isOurs && strings.HasPrefix(f.Name, snapshotFile) && len(names) < mostListed && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	if names == nil {
		return ""
	}
	return " (the latest snapshots are " + strings.Join(names, ", ") + ")"
}

// Remove deletes slot files, or else has the server overwrite them, and drops their records.
// It returns those that it could not reach, which stay on record.
func (s Snapshots) Remove(ctx context.Context, names []string) (left []string, err error) {
	for _, name := range names {
		if os.Remove(s.path(name)) != nil && !s.blank(ctx, name) {
			left = append(left, name)
		} else if err := s.Store.DropSlotFile(ctx, name); err != nil {
			return nil, err
		}
	}
	return left, nil
}

// blank has the server overwrite a file. If its folder turns out to be Dir, the file goes altogether.
func (s Snapshots) blank(ctx context.Context, name string) bool {
	if s.Server == nil || s.Server.Simulated {
		return false
	}
	lease, err := s.Server.Alone(ctx)
	if err != nil {
		return false
	}
	defer lease.Release()
	if lease.Blank(ctx, name) != nil {
		return false
	}
	_ = os.Remove(s.path(name))
	return true
}
