"""What a review produces: daily presence and exports."""
