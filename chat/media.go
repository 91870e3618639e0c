package chat

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"
)

// Media returns the parts that are not text. It is quick for a message that has none.
func (m Raw) Media() []string {
	// The type of each such part ends in one of these.
	for _, ending := range []string{`image"`, `_url"`, `audio"`, `video"`, `file"`, `document"`} {
		if bytes.Contains(m, []byte(ending)) {
			return m.Content().Media
		}
	}
	return nil
}

// withoutMedia returns a Chat Completions message with only its text.
func (m Raw) withoutMedia() Raw {
	if m.Media() == nil {
		return m
	}
	return m.edited(replacing(m.contents()[0], quote(m.Content().Text)))
}

// imageURL returns where a part's image is, which is mostly a data URL, or "".
func imageURL(part gjson.Result) string {
	switch member(part, "type").Str {
	case "image_url", "input_image":
		address := member(part, "image_url")
		return cmp.Or(address.Str, member(address, "url").Str)
	case "image":
		source := member(part, "source")
		if member(source, "type").Str == "base64" {
			return "data:" + cmp.Or(member(source, "media_type").Str, "image/jpeg") + ";base64," + member(source, "data").Str
		}
		return member(source, "url").Str
	}
	return ""
}

func imagePart(part gjson.Result) string {
	return `{"type":"image_url","image_url":{"url":` + quote(imageURL(part)) + "}}"
}

func canonicalMedia(part string) []byte {
	if address := imageURL(gjson.Parse(part)); address != "" {
		return []byte(address)
	}
	return canonicalJSON(part)
}
