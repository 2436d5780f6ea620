-- One row for each review whose text clearly says the opposite of its stars.
create view disagreements as
select
    review_id,
    hotel_id,
    review_date,
    rating,
    positive_probability,
    if(positive_probability >= 0.5, 'positive', 'negative') as text_sentiment,
    text
from reviews
where (rating >= 4 and positive_probability <= 0.2) or (rating <= 2 and positive_probability >= 0.8);
