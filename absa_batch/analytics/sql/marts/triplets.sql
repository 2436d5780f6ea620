-- One row for each triplet of a current review.
create view triplets as
select * replace (category::varchar as category, second_category::varchar as second_category)
from staging.triplets;
