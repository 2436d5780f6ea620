-- Scalar macros that read phrases with the taxonomy.

-- A phrase's words, without -nya and its short forms. "Hanya" and "punya" keep theirs.
create macro taxonomy.bare_words(phrase) as string_split(
    trim(regexp_replace(
        regexp_replace(lower(phrase), '[^a-zà-ÿ]{2,}|[^a-zà-ÿ ]', ' ', 'g'),
        '(\w{3}|\bac|\btv|\bwc)nya+\b|(\w{3}[^aeiou ])(?:ny|x)\b| nya?\b', '\1\2', 'g'
    )),
    ' '
);

-- The term that decides a standardised aspect, if any.
create macro taxonomy.deciding_term(standard) as coalesce(
    regexp_extract_all(standard, {leading_aspects})[1],
    regexp_extract_all(standard, {aspects})[1],
    regexp_extract_all(standard, {broad_aspects})[1],
    regexp_extract(standard, {last_aspects})
);

-- A misspelt category would otherwise read as "no complaints".
create macro staging.known_category(topic) as
    if(topic in {categories}, topic, error('Unknown category ' || topic || '. The categories table lists them.'));
