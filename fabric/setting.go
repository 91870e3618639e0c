package fabric

import "context"

// Setting returns the value stored under key, or nil if there is none.
func (s *Store) Setting(ctx context.Context, key string) (value []byte, err error) {
	err = s.read(ctx, func(c conn) error {
		_, err := c.query(`SELECT value FROM settings WHERE key = ?`, key).one((*sealed)(&value))
		return err
	})
	return value, failed("read a setting", err)
}

// SetSetting stores value under key, in place of any earlier one.
func (s *Store) SetSetting(ctx context.Context, key string, value []byte) error {
	return failed("save a setting", s.write(ctx, func(c conn) error {
		return c.exec(`INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2`, key, sealed(value))
	}))
}
