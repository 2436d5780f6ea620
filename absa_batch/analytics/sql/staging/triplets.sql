-- One row for each triplet of a current review, with its categories as an enum.
--
-- The taxonomy is applied by joins to small tables, with no grouping or subquery, so that rows
-- stream and a filter on the hotel reaches the files. Each step is for what the last one left:
-- most aspects are found whole, most others have two words, and few need a pattern.
create view staging.triplets as
with unnested as not materialized (
    select
        * exclude (text, status, reason, rating_raw, num_triplets, extra, triplets),
        unnest(triplets, recursive := true)
    from staging.reviews
),

split as not materialized (
    select
        unnested.*,
        whole.word as "whole aspect",
        whole.category as "whole category",
        whole.opinion_id as "whole opinion",
        case when whole.word is null then taxonomy.bare_words(lower(aspect)) end as "aspect words",
        string_split(lower(opinion), ' ') as "opinion words"
    from unnested
    left join taxonomy.spellings as whole on whole.typed = lower(aspect)
),

standardised as not materialized (
    select
        split.* exclude ("whole aspect", "whole opinion", "aspect words", "opinion words"),
        case
            when "aspect words" is null then "whole aspect"
            when "aspect words"[1] = '' then lower(aspect)
            else concat_ws(
                ' ',
                coalesce(a1.word, "aspect words"[1]),
                coalesce(a2.word, "aspect words"[2]),
                coalesce(a3.word, "aspect words"[3]),
                case when len("aspect words") > 3 then array_to_string("aspect words"[4:], ' ') end
            )
        end as aspect_norm,
        len("aspect words") = 2 as "is pair",
        if(a2.rank < a1.rank or a1.rank is null, a2.category, a1.category) as "pair category",
        -- As in "kebersihan handuk" and "kecoa", an aspect may open with what is judged.
        coalesce(o1.id, o2.id, o3.id, o4.id, a1.opinion_id, "whole opinion") as "opinion id"
    from split
    left join taxonomy.spellings as a1 on a1.typed = "aspect words"[1]
    left join taxonomy.spellings as a2 on a2.typed = "aspect words"[2]
    left join taxonomy.spellings as a3 on a3.typed = "aspect words"[3]
    left join taxonomy.opinions as o1 on o1.typed = "opinion words"[1]
    left join taxonomy.opinions as o2 on o2.typed = "opinion words"[2]
    left join taxonomy.opinions as o3 on o3.typed = "opinion words"[3]
    left join taxonomy.opinions as o4 on o4.typed = case when len("opinion words") > 3 then "opinion words"[-1] end
),

by_aspect as not materialized (
    select
        standardised.* exclude ("whole category", "is pair", "pair category"),
        coalesce(
            "whole category",
            aspects.category,
            "pair category",
            if(aspect is null, 'general'::taxonomy.category, 'other'::taxonomy.category)
        ) as "aspect category"
    from standardised
    left join taxonomy.aspects on aspects.term = case
        when "whole category" is not null then null
        when aspect_norm like '% % %' or (contains(aspect_norm, ' ') and "is pair" is not true)
            then taxonomy.deciding_term(aspect_norm)
        else aspect_norm
    end
)

select
    by_aspect.* exclude ("opinion id", "aspect category"),
    coalesce(rules.category, "aspect category") as category,
    rules.second_category
from by_aspect
left join taxonomy.rules on rules.opinion_id = "opinion id" and rules.aspect_category = "aspect category";

-- One row for each triplet and category that it counts toward.
create view staging.mentions as
select * exclude (second_category) replace (
    unnest(if(second_category is null, [category], [category, second_category])) as category
)
from staging.triplets;
