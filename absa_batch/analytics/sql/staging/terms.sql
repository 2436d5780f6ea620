-- One row for each way to type a word or a term, and scalar macros that read phrases with the taxonomy.
create table taxonomy.spellings as
select unnest(string_split(forms, ',')) as typed, * exclude (forms) from taxonomy.words;

-- The opinions alone are few enough to stay in a processor's cache.
create table taxonomy.opinions as
select typed, opinion_id as id from taxonomy.spellings where opinion_id is not null;

-- A lower-case phrase's words, without -nya and its short forms. "Hanya" and "punya" keep theirs.
create macro taxonomy.bare_words(phrase) as string_split(
    case
        when regexp_matches(phrase, '[^a-z ]|  |ny|x') then trim(regexp_replace(
            regexp_replace(phrase, '[^a-zà-ÿ]{2,}|[^a-zà-ÿ ]', ' ', 'g'),
            '(\w{3}|\bac|\btv|\bwc)nya+\b|(\w{3}[^aeiou ])(?:ny|x)\b| nya?\b', '\1\2', 'g'
        ))
        else phrase
    end,
    ' '
);

-- The term that decides a standardised aspect of several words, if any.
create macro taxonomy.deciding_term(standard) as coalesce(
    if(regexp_matches(standard, {aspect_phrases}), standard, null),
    regexp_extract_all(standard, {leading_aspects})[1],
    regexp_extract_all(standard, {aspects})[1],
    regexp_extract_all(standard, {broad_aspects})[1],
    regexp_extract(standard, {last_aspects})
);

-- A misspelt category would otherwise read as "no complaints".
create macro staging.known_category(topic) as
    if(topic in {categories}, topic, error('Unknown category ' || topic || '. The categories table lists them.'));
