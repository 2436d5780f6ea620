-- One row for each aspect term that the taxonomy does not know, commonest first.
create view uncovered_terms as
select aspect_norm, count(*) as triplets, count(distinct hotel_id) as hotels, mode(opinion) as usual_opinion
from triplets
where category = 'other'
group by aspect_norm
order by count(*) desc, aspect_norm;
