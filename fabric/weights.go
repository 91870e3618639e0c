package fabric

// A passage's score is a weighted sum of features, which makes it log odds. The weights were fitted by
// softmax regression on three LoCoMo conversations and checked on two others; bench/recall measures them.
type weights struct {
	// Every passage in reach has these, from the index. The first five are scaled to at most 1.
	own     float32 // its BM25
	resumed float32 // the BM25 of the passage before last, which the same speaker now continues
	answer  float32 // the BM25 of the passage before, if that asks something
	near    float32 // its BM25, with its neighbours supplying the terms that it lacks
	topic   float32 // the same over a long stretch
	heading float32 // the query names its heading
	date    float32 // for each degree of period.fit

	// These multiply standard scores of the cosine, which mean the same whatever the model.
	meaning, meaningNearby float32

	// These need the text, so only the best candidates have them. They favour a passage that states
	// something particular over one that asks or merely agrees.
	length    float32 // the log of its length
	asks      float32 // it ends in a question
	asked     float32 // the passage before has one
	specifics float32 // the log of its count of names and numbers
	past      float32 // the log of its count of verbs in the past
	time      float32 // it says when something happened
	when      float32 // and the query asks when
	hashing   float32 // the built-in embedder's cosine, scaled to at most 1
}

var (
	withoutVectors = weights{
		own: 1.2, resumed: 0.9, answer: 1.5, near: 2.6, topic: 3.3, heading: 2.3, date: 1.6,
		length: 0.2, asks: -0.7, asked: 0.35, specifics: 0.5, past: 0.2, time: 0.3, when: 1.5, hashing: 1,
	}
	withVectors = weights{
		own: 0.5, resumed: 0.5, answer: 1, near: 2.4, topic: 2, heading: 2.3, date: 1.9,
		meaning: 0.6, meaningNearby: 0.5,
		asks: -0.7, asked: 0.3, specifics: 0.6, past: 0.25, time: 0.3, when: 1.5, hashing: 0.4,
	}
)
