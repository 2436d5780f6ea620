-- Each hotel's three most mentioned categories.
select hotel_id, category, reviews, positive, negative, round(net_sentiment, 2) as net_sentiment
from hotel_aspects
qualify row_number() over (partition by hotel_id order by reviews desc, category) <= 3
order by hotel_id, reviews desc, category
