package fabric

// putText returns the id of text, storing it if it is new.
func (c conn) putText(text string) (id int64, err error) {
	body := []byte(text)
	hash := Sum(body)
	if found, err := c.query(`SELECT id FROM texts WHERE hash = ?`, hash).one(&id); found || err != nil {
		return id, err
	}
	return c.insert(`INSERT INTO texts (hash, body) VALUES (?, ?)`, hash, sealed(body))
}

// putTexts stores texts and returns the list of their ids, for [conn.texts].
func (c conn) putTexts(texts []string) (list string, err error) {
	ids := make([]int64, len(texts))
	for i, text := range texts {
		if ids[i], err = c.putText(text); err != nil {
			return "", err
		}
	}
	return jsonInts(ids), nil
}

func (c conn) texts(list string) (texts []string, err error) {
	var body sealed
	err = c.query(`SELECT body FROM json_each(?) j CROSS JOIN texts t ON t.id = j.value ORDER BY j.key`, list).
		each(func() error { texts = append(texts, string(body)); return nil }, &body)
	return texts, err
}
