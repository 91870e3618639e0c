package fabric

import (
	"context"
	"fmt"
	"time"
)

// PlanID identifies a stored plan.
type PlanID int64

// Mark hangs a plan and a little state on a key of the caller's choice. Writing a key again replaces it.
type Mark struct {
	Key   Hash
	Plan  PlanID // may be 0
	State []byte
}

// SavePlan stores a plan's opaque parts, each once by content, and points marks at it.
func (s *Store) SavePlan(ctx context.Context, scope Scope, parts []string, marks ...Mark) (PlanID, error) {
	var id int64
	err := s.write(ctx, func(c conn) error {
		list, err := c.putTexts(parts)
		if err != nil {
			return err
		}
		id, err = c.insert(`INSERT INTO plans (tenant, project, session, texts, at) VALUES (?, ?, ?, ?, ?)`,
			scope.Tenant, scope.Project, scope.Session, list, time.Now())
		if err != nil {
			return err
		}
		for _, mark := range marks {
			mark.Plan = PlanID(id)
			if err := c.putMark(scope, mark); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, failed("save a plan", err)
	}
	return PlanID(id), nil
}

// Plan returns the parts that [Store.SavePlan] was given.
func (s *Store) Plan(ctx context.Context, id PlanID) (parts []string, err error) {
	err = s.read(ctx, func(c conn) error {
		var list string
		found, err := c.query(`SELECT texts FROM plans WHERE id = ?`, id).one(&list)
		if err != nil {
			return err
		}
		if !found {
			return ErrNotFound
		}
		parts, err = c.texts(list)
		return err
	})
	return parts, failed(fmt.Sprint("read plan ", id), err)
}

// FindMark returns the first of keys that has a mark, and its index. The index is -1 if none has.
func (s *Store) FindMark(ctx context.Context, keys []Hash) (index int, m Mark, err error) {
	index = -1
	err = s.read(ctx, func(c conn) error {
		// The mark is nearly always among the first few keys, so batches start small.
		for from, size := 0, 4; from < len(keys); from, size = from+size, size*4 {
			var offset int
			found, err := c.query(`SELECT j.key, plan, state FROM json_each(?) j CROSS JOIN marks m ON m.key = unhex(j.value)
				ORDER BY j.key LIMIT 1`, c.jsonHashes(keys[from:min(from+size, len(keys))])).
				one(&offset, &m.Plan, (*sealed)(&m.State))
			if err != nil {
				return err
			}
			if found {
				index, m.Key = from+offset, keys[from+offset]
				break
			}
		}
		return nil
	})
	return index, m, failed("find a mark", err)
}

func (c conn) putMark(scope Scope, m Mark) error {
	return c.exec(`INSERT INTO marks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET plan = ?4, state = ?5`,
		m.Key, scope.Project, scope.Session, m.Plan, sealed(m.State))
}
