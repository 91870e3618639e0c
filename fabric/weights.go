package fabric

// A passage's score is a weighted sum of features, which makes it log odds. The weights were fitted by
// softmax regression on five LoCoMo conversations, and checked by leaving out each in turn.
type weights struct {
	// Every passage in reach has these, from the index. The first five are scaled to at most 1.
	own     float32 // its BM25
	resumed float32 // the BM25 of the passage before last, which the same speaker now continues
	answer  float32 // the BM25 of the passage before, if that asks something
	near    float32 // its BM25, with its neighbours supplying the terms that it lacks
	topic   float32 // the same over a long stretch
	heading float32 // the query names its heading
	asked   float32 // the passage before has a question
	date    float32 // for each degree of period.fit

	// These multiply standard scores of the cosine, which mean the same whatever the model.
	meaning       float32 // its own
	meaningNearby float32 // the best of its neighbours'
	meaningAsked  float32 // that of the question before it
	contrast      float32 // its own among the best candidates, less what they share
	kindred       float32 // that of single words, in place of near

	// These need the text, so only the best candidates have them. They favour a passage that states
	// something particular over one that asks or merely agrees.
	length    float32 // the log of its length
	asks      float32 // it ends in a question
	specifics float32 // the log of its count of names and numbers
	past      float32 // the log of its count of verbs in the past
	novel     float32 // the log of its count of words that no earlier candidate has
	time      float32 // it says when something happened
	when      float32 // and the query asks when
	hashing   float32 // the built-in embedder's cosine, scaled to at most 1
}

var (
	withoutVectors = weights{
		own: 1.1, resumed: 0.9, answer: 1.3, near: 2.5, topic: 3.6, heading: 2.2, asked: 0.4, date: 1.5,
		length: 0.2, asks: -0.7, specifics: 0.35, past: 0.15, novel: 0.4, time: 0.2, when: 1.9, hashing: 1.4,
	}
	withVectors = weights{
		resumed: 0.4, answer: 0.2, near: 2.2, topic: 2.1, heading: 2.3, asked: 0.3, date: 1.9,
		meaning: 0.65, meaningNearby: 0.35, meaningAsked: 0.15, contrast: 0.25, kindred: 0.75,
		length: -0.2, asks: -0.7, specifics: 0.5, past: 0.15, novel: 0.35, time: 0.25, when: 1.8, hashing: 0.4,
	}
)
