package session

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"sakur4/fabric"
)

func TestAWaitingTurnOutlastsASlowStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := fabric.Open(t.Context(), ":memory:", fabric.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		go func() {
			_ = store.AppendUsage(t.Context(), fabric.Scope{}, func([]byte) ([]byte, error) {
				time.Sleep(time.Second)
				return nil, nil
			})
		}()
		synctest.Wait()
		j := newJournal(store, slog.New(slog.DiscardHandler))
		j.waiting, j.failure, j.closed = []*entry{{view: &view{}}}, context.DeadlineExceeded, true
		j.drain()
		if waiting, failure := j.state(); waiting > 0 || failure != nil {
			t.Errorf("%d turns still wait: %v", waiting, failure)
		}
	})
}
