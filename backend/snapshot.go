package backend

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
)

// ErrNoSlotFiles is returned by a server that has no folder for slot files.
var ErrNoSlotFiles = errors.New("the server keeps no slot files: start llama-server with --slot-save-path DIR, and set SAKUR4_SNAPSHOT_DIR to that folder")

// SlotFile is the server's account of a save or a restore.
type SlotFile struct {
	Slot, Tokens int
	Bytes        int64
}

func (s *Server) slotAction(ctx context.Context, slot int, action, name string) (SlotFile, error) {
	request, _ := json.Marshal(map[string]string{"filename": name})
	body, err := s.call(ctx, fmt.Sprint("/slots/", slot), url.Values{"action": {action}}, request)
	n := gjson.GetManyBytes(body, "n_saved", "n_restored", "n_written", "n_read")
	return SlotFile{slot, int(n[0].Int() + n[1].Int()), n[2].Int() + n[3].Int()}, err
}

// askForSlotFiles sends an action that does nothing, for which the server answers 400.
// Without --slot-save-path it answers 501 before it looks at the action.
func (s *Server) askForSlotFiles(ctx context.Context) error {
	_, err := s.call(ctx, "/slots/0", url.Values{"action": {"none"}}, []byte("{}"))
	return err
}

func (s *Server) hasSlotFiles(ctx context.Context) bool {
	return statusOf(s.askForSlotFiles(ctx)) == http.StatusBadRequest
}

// Alone waits until the server is idle, and returns a lease for work on its slot files.
func (s *Server) Alone(ctx context.Context) (*Lease, error) {
	switch {
	case s.backend.config.Off:
		return nil, errors.New("--backend none forbids calls to the server: give its address instead")
	case !s.Llama:
		return nil, errors.New("the server is not llama-server, so it has no slots")
	case s.router && s.behind == direct:
		return nil, errors.New("the server is a router: name the model")
	}
	err := s.askForSlotFiles(ctx)
	if status := statusOf(err); status == http.StatusNotImplemented || status == http.StatusNotFound {
		return nil, ErrNoSlotFiles
	} else if err != nil && status != http.StatusBadRequest {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	leave := s.backend.Enter() // stops the work in a pause
	defer leave()
	for {
		if l := (&Lease{Server: s}); l.tryAlone() {
			if !s.busy(ctx, anySlot) {
				return l, nil
			}
			l.Release()
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the server to finish its requests: %w", ctx.Err())
		}
	}
}

// LatestSlot returns the slot that ran last. The server does not say what each one holds.
func (l *Lease) LatestSlot(ctx context.Context) (slot int) {
	body, _ := l.call(ctx, "/slots", nil, nil)
	latest := int64(-1)
	for _, r := range gjson.ParseBytes(body).Array() {
		if task := r.Get("id_task"); task.Exists() && task.Int() > latest {
			slot, latest = int(r.Get("id").Int()), task.Int()
		}
	}
	return slot
}

// Hold makes a slot hold the start of a prompt and nothing more, and returns the slot. It is the one
// that had the most of it cached. With others, another chat has run since, and is moved aside first.
func (l *Lease) Hold(ctx context.Context, tokens []int32, others bool) (int, error) {
	if others && l.Traits().RAMCache {
		if err := l.flush(ctx); err != nil {
			return 0, err
		}
	}
	for slot, try := anySlot, 0; ; tokens, try = tokens[:len(tokens)-1], try+1 {
		result, err := l.prime(ctx, withNonce(tokens), slot)
		if slot = result.slot; err != nil {
			return 0, err
		}
		// See prime: a recurrent state that ends exactly there cannot be primed again without the nonce.
		// No such model resumes at three places in a row.
		if kind := l.Traits().Kind; result.reused < len(tokens) || kind == Plain || kind == Windowed || try == 2 {
			_, err = l.prime(ctx, tokens, slot)
			return slot, err
		}
	}
}

// Save writes a slot's state to a file in the server's folder.
func (l *Lease) Save(ctx context.Context, slot int, name string) (SlotFile, error) {
	file, err := l.slotAction(ctx, slot, "save", name)
	if err == nil && file.Bytes == 0 && !l.Simulated { // llama-server reports success all the same
		err = errors.New("the server could not write the file: check that its --slot-save-path has room and may be written")
	}
	return file, err
}

// Restore loads a file into a slot. What the slots held goes to the server's RAM cache where it can.
func (l *Lease) Restore(ctx context.Context, slot int, name string) (SlotFile, error) {
	if err := l.clear(ctx, slot); err != nil {
		return SlotFile{}, err
	}
	file, err := l.slotAction(ctx, slot, "restore", name)
	if err != nil {
		_, _ = l.wipe(ctx, slot) // a failed restore leaves cells that no slot owns
	}
	return file, err
}

// clear empties a slot, and its checkpoints, which a restore would leave to the next chat.
func (l *Lease) clear(ctx context.Context, slot int) error {
	err := l.flush(ctx)
	if err == nil {
		_, err = l.wipe(ctx, slot)
	}
	return err
}

// Blank overwrites a file with one meaningless token, since the server has no call that deletes one.
func (l *Lease) Blank(ctx context.Context, name string) error {
	slot, err := l.wipe(ctx, anySlot)
	if err == nil {
		_, err = l.Save(ctx, slot, name)
	}
	return err
}
