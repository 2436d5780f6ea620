-- Macros that read a phrase as the taxonomy's words. `phrase_terms` gives one row for each run of
-- one to three words.

-- Without -nya, and with a drawn-out ending ("bersihhh") cut short.
create macro taxonomy.bare(word) as regexp_replace(word, '(..)(nya+|ny)$|(....[^aeiou])x$', '\1\3');
create macro taxonomy.squeezed(word) as rtrim(word, word[-1]) || word[-1];

create macro taxonomy.standard_phrase(phrase) as table
select string_agg(coalesce(exact.word, bare.word, squeezed.word, unknown), ' ' order by place) as standard
from (
    select
        typed,
        place,
        -- "hanya", "punya" and "company" only look as if they had the suffix.
        if(regexp_matches(typed, '^(ha|pu|ta|berta)nya$|(compa|balco|ma|fun|sun|ti|ceremo)ny$'), typed, taxonomy.bare(typed))
            as unknown
    from (select regexp_extract_all(lower(phrase), '\p{L}+') as typed_words),
        lateral (select unnest(typed_words) as typed, generate_subscripts(typed_words, 1) as place)
    where typed not in ('nya', 'ny')
) as words
left join taxonomy.spellings as exact on exact.typed = words.typed
left join taxonomy.spellings as bare on bare.typed = unknown
left join taxonomy.spellings as squeezed on squeezed.typed = taxonomy.squeezed(unknown);

create macro taxonomy.phrase_terms(standard) as table
select place, size, array_to_string(words[place:place + size - 1], ' ') as term
from (select words, generate_subscripts(words, 1) as place from (select string_split(standard, ' ') as words)),
    (values (1), (2), (3)) as sizes (size)
where place + size - 1 <= len(words);

-- A misspelt category would otherwise read as "no complaints".
create macro staging.known_category(topic) as
    if(topic in {categories}, topic, error('Unknown category ' || topic || '. The categories table lists them.'));
