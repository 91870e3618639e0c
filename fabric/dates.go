package fabric

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A day counts from 1900, so that it is a small positive number.
type day int32

func dayOf(year int, month time.Month, date int) day {
	return day(time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix()/86400 + 25568)
}

// A period is a run of days, both ends included. The zero period is none.
type period struct{ first, last day }

var months = func() map[string]time.Month {
	names := map[string]time.Month{"sept": time.September}
	for m := time.January; m <= time.December; m++ {
		name := strings.ToLower(m.String())
		names[name], names[name[:3]] = m, m
	}
	return names
}()

func yearOf(word string) int {
	if len(word) != 4 || word[:2] != "19" && word[:2] != "20" {
		return 0
	}
	year, _ := strconv.Atoi(word)
	return year
}

// smallNumber reads "8", "08" or "8th", up to limit. It returns 0 for anything else.
func smallNumber(word string, limit int) int {
	if digits := strings.TrimRight(word, "stndrh"); len(digits) <= 2 {
		if n, _ := strconv.Atoi(digits); n <= limit {
			return n
		}
	}
	return 0
}

// around returns a function for the word at an offset from words[i], which is empty beyond either end.
func around(words []string, i int) func(offset int) string {
	return func(offset int) string {
		if i+offset < 0 || i+offset >= len(words) {
			return ""
		}
		return strings.ToLower(words[i+offset])
	}
}

// fullDate returns the first complete date in words, or 0: 2023-05-08, 8 May 2023 or May 8th, 2023.
func fullDate(words []string) day {
	for i, word := range words {
		year := yearOf(word)
		if year == 0 {
			continue
		}
		at := around(words, i)
		for _, form := range []struct {
			month time.Month
			date  string
		}{{months[at(-1)], at(-2)}, {months[at(-2)], at(-1)}, {time.Month(smallNumber(at(1), 12)), at(2)}} {
			if date := smallNumber(form.date, 31); form.month != 0 && date != 0 {
				return dayOf(year, form.month, date)
			}
		}
	}
	return 0
}

// askedPeriod returns the time that a query is about, if it names one.
func askedPeriod(text string, now time.Time) period {
	list := slices.Collect(words(text))
	if d := fullDate(list); d != 0 {
		return period{d, d}
	}
	today := dayOf(now.Date())
	for i := range list {
		at := around(list, i)
		if p := namedMonth(at, now); p.first != 0 {
			return p
		}
		unit := map[string]day{"day": 1, "week": 7, "month": 30}[strings.TrimSuffix(at(0), "s")]
		switch {
		case at(0) == "today":
			return period{today, today}
		case at(0) == "yesterday":
			return period{today - 1, today - 1}
		case unit > 1 && at(-1) == "last":
			return period{today - 2*unit, today - 1}
		case unit > 0 && at(1) == "ago":
			then := today - unit*day(max(1, smallNumber(at(-1), 99)))
			return period{then - unit/2, then + unit/2}
		}
	}
	return period{}
}

// namedMonth reads "May 2023", "in May" or "May 8". Without a year, the latest such month is meant.
func namedMonth(at func(int) string, now time.Time) period {
	month, year := months[at(0)], yearOf(at(1))
	date := max(smallNumber(at(-1), 31), smallNumber(at(1), 31))
	if month == 0 || year == 0 && date == 0 && !slices.Contains([]string{"in", "during", "of", "last"}, at(-1)) {
		return period{} // "may" and "march" are verbs too
	}
	if year == 0 {
		if year = now.Year(); month > now.Month() {
			year--
		}
	}
	if date != 0 {
		return period{dayOf(year, month, date), dayOf(year, month, date)}
	}
	return period{dayOf(year, month, 1), dayOf(year, month+1, 0)}
}

// fit is 1 if what was said on day d may tell of p, and 2 if d is the very day. People report things for
// some days after they happen.
func (p period) fit(d day) float32 {
	switch {
	case p.first == p.last && d == p.first:
		return 2
	case p.first <= d && d <= p.last+10:
		return 1
	}
	return 0
}
